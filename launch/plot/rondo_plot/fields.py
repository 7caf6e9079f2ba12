"""Pictures of fields: lines in one dimension, maps in two, and the three middle planes in three."""

import itertools
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np

from .canvas import Picture, colours_for, draw_lines, edges_of, finish, moment, panels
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
    is_complex: bool
    cuts: dict[str, list[Cut]]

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
    return Frame(snapshot.step, snapshot.time, mesh.unit, mesh.is_complex, cuts)


def quantity_name(name: str, component: str, frame: Frame) -> str:
    whole = label(f"{name}_{component}" if component else name)
    return f"|{whole}|" if frame.is_complex else whole


def shape_on_page(cut: Cut) -> float:
    """Its width over its height."""
    across, up = (np.ptp(edges_of(positions)) for positions in cut.positions.values())
    return float(across / up)


def page_width(cut: Cut) -> float:
    return float(np.clip(shape_on_page(cut), 1 / 1.5, MOST_ELONGATION))


def draw_plane(axes: Any, cut: Cut, scale: Scale, colours: dict[str, Any]) -> Any:
    (across, x), (up, y) = cut.positions.items()
    length = scale_for("m", x, y)
    to_scale = 1 / MOST_ELONGATION <= shape_on_page(cut) <= MOST_ELONGATION
    lengths = (length, length) if to_scale else (scale_for("m", x), scale_for("m", y))
    axes.set(xlabel=lengths[0].axis_label(label(across)), ylabel=lengths[1].axis_label(label(up)))
    return axes.imshow(
        cut.values.T / scale.factor,
        origin="lower",
        extent=(*edges_of(x / lengths[0].factor), *edges_of(y / lengths[1].factor)),
        aspect="equal" if to_scale else "auto",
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
    # An inset keeps the height of a plane that is drawn to scale.
    bar_width = 0.07 / page_width(cuts[-1])
    bar = row[-1].inset_axes((1 + 0.8 * bar_width, 0, bar_width, 1))
    row[-1].figure.colorbar(image, cax=bar, label=scale.axis_label(quantity))


def plane_grid(rows: int, cuts: list[Cut]) -> tuple[Any, Any]:
    """Panels of one height, with room for the labels."""
    widths = [page_width(cut) for cut in cuts]
    height = min(3.2, (12 - 0.7 * len(cuts)) / sum(widths))
    figure, _ = panels(1, 1, width=height * sum(widths) + 0.7 * len(cuts) + 0.9, height=rows * (height + 0.7))
    figure.clear()
    return figure, figure.subplots(rows, len(cuts), squeeze=False, gridspec_kw={"width_ratios": widths})


def planes_picture(name: str, frame: Frame) -> Picture:
    if all(len(cuts) == 1 for cuts in frame.cuts.values()):
        figure, grid = plane_grid(1, [cuts[0] for cuts in frame.cuts.values()])
        rows = [[axes] for axes in grid[0]]
    else:
        figure, grid = plane_grid(len(frame.cuts), next(iter(frame.cuts.values())))
        rows = [list(row) for row in grid]
    for row, (component, cuts) in zip(rows, frame.cuts.items()):
        draw_row(row, cuts, quantity_name(name, component, frame), frame.unit)
        for axes, cut in zip(row, cuts):
            axes.set_title(place_of(cut))
    when = moment(frame.step, frame.time)
    figure.suptitle(f"{label(name)} at {when}")
    return finish(figure, f"field-{name}", f"{name} at {when}.")


def evolution_picture(name: str, frames: list[Frame]) -> Picture:
    """The largest plane of a scalar field, at several times."""
    cuts = [frame.cuts[""][0] for frame in frames]
    columns = 2 if len(cuts) == 4 and page_width(cuts[0]) > 1.5 else len(cuts)
    figure, grid = plane_grid(len(cuts) // columns, cuts[:columns])
    draw_row(list(grid.flat), cuts, quantity_name(name, "", frames[-1]), frames[-1].unit)
    for axes, frame in zip(grid.flat, frames):
        axes.set_title(moment(frame.step, frame.time))
    where = f", at {place_of(cuts[0])}" if cuts[0].place else ""
    figure.suptitle(label(name) + where)
    return finish(figure, f"field-{name}-in-time", f"{name} in the course of the run{where}.")


def lines_picture(name: str, frames: list[Frame]) -> Picture:
    last = frames[-1]
    # In one dimension, most components of most fields are zero.
    shown = [each for each in last.cuts if any(frame.cuts[each][0].values.any() for frame in frames)] or [*last.cuts][
        :1
    ]
    colours = list(matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(frames))[::-1]))
    figure, all_axes = panels(len(shown), 3, width=6 if len(shown) == 1 else 3.8, height=3)
    for axes, component in zip(all_axes, shown):
        ((axis, positions),) = last.cuts[component][0].positions.items()
        length = scale_for("m", positions)
        lines = {moment(frame.step, frame.time): frame.cuts[component][0].values for frame in frames}
        draw_lines(axes, positions / length.factor, lines, quantity_name(name, component, last), last.unit, colours)
        axes.set_xlabel(length.axis_label(label(axis)))
    when = f"at {moment(last.step, last.time)}" if len(frames) == 1 else "in the course of the run"
    figure.suptitle(f"{label(name)} {when}")
    rest = " Its other components are zero." if len(shown) < len(last.cuts) else ""
    return finish(figure, f"field-{name}", f"{name} {when}.{rest}")
