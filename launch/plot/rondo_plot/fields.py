"""Pictures of fields: lines in one dimension, maps in two, and the three middle planes in three."""

import itertools
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np

from .canvas import Picture, Sheet, add_colour_bar, colours_for, columns_for, draw_lines, edges_of, moment
from .snapshots import Cut, Mesh, Snapshot
from .text import label
from .units import Array, Scale, scale_for

# A plane that is longer than this for its width is not drawn to scale.
MOST_ELONGATION = 6


@dataclass(frozen=True)
class Frame:
    """A field at one time, cut along each of its main axes for each component."""

    step: int
    time: float
    unit: str
    cuts: dict[str, list[Cut]]

    def is_zero(self, component: str) -> bool:
        return not any(cut.values.any() for cut in self.cuts[component])

    @property
    def dimensions(self) -> int:
        return len(next(iter(self.cuts.values()))[0].positions)


def pairs_of(lengths: dict[str, float]) -> list[tuple[str, ...]]:
    """The largest plane is first. An axis that is much the longer lies across the page."""
    pairs = sorted(itertools.combinations(sorted(lengths), 2), key=lambda pair: -lengths[pair[0]] * lengths[pair[1]])
    return [(b, a) if lengths[b] > 1.5 * lengths[a] else (a, b) for a, b in pairs]


def read_frame(snapshot: Snapshot, name: str) -> Frame:
    mesh = Mesh(snapshot.meshes[name])
    if not mesh.axes:
        raise ValueError("its grid has a single point")
    views = pairs_of(mesh.lengths) or [tuple(mesh.axes)]
    cuts = {component: [mesh.cut(component, axes) for axes in views] for component in mesh.components}
    return Frame(snapshot.step, snapshot.time, mesh.unit, cuts)


def quantity_name(name: str, component: str) -> str:
    return label(f"{name}_{component}" if component else name)


def shape_on_page(cut: Cut) -> float:
    """Its width over its height."""
    across, up = (np.ptp(edges_of(positions)) for positions in cut.positions.values())
    return min(float(across / up), MOST_ELONGATION)


def draw_plane(axes: Any, cut: Cut, scale: Scale, colours: dict[str, Any]) -> Any:
    (across, x), (up, y) = cut.positions.items()
    to_scale = shape_on_page(cut) < MOST_ELONGATION
    lengths = [scale_for("m", x, y) if to_scale else scale_for("m", each) for each in (x, y)]
    axes.set(xlabel=lengths[0].axis_label(label(across)), ylabel=lengths[1].axis_label(label(up)))
    return axes.imshow(
        cut.values.T / scale.factor,
        origin="lower",
        extent=(*edges_of(x / lengths[0].factor), *edges_of(y / lengths[1].factor)),
        aspect="auto",
        **colours,
    )


def place_of(cut: Cut) -> str:
    spread = max(np.ptp(positions) for positions in cut.positions.values())
    # The middle of a domain that is centred on zero is zero but for round-off.
    places = {axis: 0 if abs(at) < 1e-12 * spread else at for axis, at in cut.place.items()}
    return ", ".join(f"{label(axis)} = {scale_for('m', np.array([at])).show(at)}" for axis, at in places.items())


def draw_row(row: list[Any], cuts: list[Cut], quantity: str, unit: str) -> None:
    """With one scale of colours."""
    planes: list[Array] = [cut.values for cut in cuts]
    scale = scale_for(unit, *planes)
    colours = colours_for(scale, *planes)
    for axes, cut in zip(row, cuts):
        image = draw_plane(axes, cut, scale, colours)
    add_colour_bar(row[-1], image, scale.axis_label(quantity))


def sheet_for_planes(first_row: list[Cut], count: int, title: str, bars: list[int]) -> Sheet:
    shapes = [shape_on_page(cut) for cut in first_row]
    height = min(2.8, (11.5 - 0.7 * len(shapes) - 0.95 * len(bars)) / sum(shapes))
    return Sheet([height * shape for shape in shapes], height, count, title, bars, left=0.7)


def planes_picture(name: str, frame: Frame) -> Picture:
    """In two dimensions the components stand side by side. In three, each has a row."""
    when = moment(frame.step, frame.time)
    every_cut = [cut for cuts in frame.cuts.values() for cut in cuts]
    planes = len(every_cut) // len(frame.cuts)
    first_row = every_cut[:3] if planes > 1 or shape_on_page(every_cut[0]) < 1.6 else every_cut[:1]
    bars = list(range(planes - 1, len(first_row), planes))
    sheet = sheet_for_planes(first_row, len(every_cut), f"{label(name)} at {when}", bars)
    for index, (component, cuts) in enumerate(frame.cuts.items()):
        draw_row(sheet.panels[index * planes :][:planes], cuts, quantity_name(name, component), frame.unit)
    for axes, cut in zip(sheet.panels, every_cut):
        axes.set_title(place_of(cut))
    return sheet.finish(f"field-{name}", f"{name} at {when}.")


def evolution_picture(name: str, frames: list[Frame]) -> Picture:
    """The largest plane of a scalar field, at several times."""
    cuts = [frame.cuts[""][0] for frame in frames]
    columns = 2 if len(cuts) == 4 and shape_on_page(cuts[0]) > 1.5 else len(cuts)
    where = f" at {place_of(cuts[0])}" if cuts[0].place else ""
    sheet = sheet_for_planes(cuts[:columns], len(cuts), label(name) + where, [columns - 1])
    draw_row(sheet.panels, cuts, label(name), frames[-1].unit)
    for axes, frame in zip(sheet.panels, frames):
        axes.set_title(moment(frame.step, frame.time))
    return sheet.finish(f"field-{name}-in-time", f"{name}{where}, in the course of the run.")


def lines_picture(name: str, frames: list[Frame]) -> Picture:
    last = frames[-1]
    # In one dimension, most components of most fields are zero.
    shown = [each for each in last.cuts if not all(frame.is_zero(each) for frame in frames)] or [*last.cuts][:1]
    colours = list(matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(frames))[::-1]))
    when = f"at {moment(last.step, last.time)}" if len(frames) == 1 else "in the course of the run"
    sheet = Sheet(
        [5.5] if len(shown) == 1 else [3.1] * columns_for(len(shown)), 2.4, len(shown), f"{label(name)} {when}"
    )
    for axes, component in zip(sheet.panels, shown):
        ((axis, positions),) = last.cuts[component][0].positions.items()
        length = scale_for("m", positions)
        lines = {moment(frame.step, frame.time): frame.cuts[component][0].values for frame in frames}
        draw_lines(
            axes, positions / length.factor, lines, quantity_name(name, component), last.unit, colours, linear=True
        )
        axes.set_xlabel(length.axis_label(label(axis)))
    rest = " Its other components are zero." if len(shown) < len(last.cuts) else ""
    return sheet.finish(f"field-{name}", f"{name} {when}.{rest}")
