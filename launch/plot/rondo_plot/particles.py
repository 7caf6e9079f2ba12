"""Pictures of a species: where its particles are, and its phase space."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm

from .canvas import Picture, Sheet, add_colour_bar, columns_for, moment
from .fields import pairs_of
from .snapshots import Sample, Snapshot
from .text import label
from .units import Array, scale_for

# Up to so many, each particle is a dot.
MOST_DOTS = 10_000


@dataclass(frozen=True)
class Coordinate:
    name: str
    unit: str
    values: Array

    def span(self) -> tuple[float, float]:
        """Never so narrow that round-off would fill it."""
        low, high = float(self.values.min()), float(self.values.max())
        margin = max(0.02 * (high - low), 1e-6 * max(abs(low), abs(high))) or 1
        return low - margin, high + margin


def projections(sample: Sample, grid_axes: list[str]) -> list[tuple[Coordinate, Coordinate]]:
    """Along an axis that drops out of the grid, momenta mean something and positions do not."""
    lengths = {axis: float(np.ptp(values)) for axis, values in sample.positions.items()}
    axes = [axis for axis in lengths if axis in grid_axes] or [axis for axis in lengths if lengths[axis] > 0] or ["x"]
    longest = max(axes, key=lambda axis: lengths[axis])
    position = {axis: Coordinate(axis, "m", sample.positions[axis]) for axis in axes}
    pairs = [(position[a], position[b]) for a, b in pairs_of({axis: lengths[axis] for axis in axes})]
    for axis, values in sample.momenta.items():
        if axis in axes or np.ptp(values) > 0:
            momentum = Coordinate(f"{sample.momentum_symbol}_{axis}", sample.momentum_unit, values)
            pairs.append((position[axis if axis in axes else longest], momentum))
    return pairs


def draw_projection(axes: Any, across: Coordinate, up: Coordinate, weights: Array) -> None:
    x, y = (scale_for(each.unit, each.values) for each in (across, up))
    spans = np.array([across.span(), up.span()]) / [[x.factor], [y.factor]]
    points = (across.values / x.factor, up.values / y.factor)
    if len(weights) <= MOST_DOTS:
        axes.plot(*points, ".", markersize=4 if len(weights) < 200 else 1.5, markeredgewidth=0)
    else:
        bins = int(np.clip(np.sqrt(len(weights)) / 4, 50, 250))
        counts = np.histogram2d(*points, bins=bins, range=spans, weights=weights)[0]
        scale = scale_for("", counts)
        image = axes.imshow(
            np.where(counts == 0, np.nan, counts).T / scale.factor,
            origin="lower",
            extent=spans.flatten(),
            aspect="auto",
            interpolation="nearest",
            cmap="magma_r",
            # The square root brings out the halo.
            norm=PowerNorm(0.5, vmin=0),
        )
        add_colour_bar(axes, image, scale.axis_label("particles per bin"))
    axes.set(xlim=spans[0], ylim=spans[1], xlabel=x.axis_label(label(across.name)), ylabel=y.axis_label(label(up.name)))


def particles_picture(name: str, sample: Sample, snapshot: Snapshot, grid_axes: list[str]) -> Picture:
    if not all(np.isfinite(each).all() for each in (*sample.positions.values(), *sample.momenta.values())):
        raise ValueError("a position or a momentum is not finite")
    pairs = projections(sample, grid_axes)
    when = moment(snapshot.step, snapshot.time)
    widths = [5.5] if len(pairs) == 1 else [2.6] * columns_for(len(pairs))
    bars = range(len(widths)) if len(sample.weights) > MOST_DOTS else ()
    sheet = Sheet(widths, 2.4, len(pairs), f"{label(name)} at {when}", bars, left=0.75)
    for axes, (across, up) in zip(sheet.panels, pairs):
        draw_projection(axes, across, up, sample.weights)
    share = f", of which one in {sample.stride} is drawn" if sample.stride > 1 else ""
    return sheet.finish(f"particles-{name}", f"{name} at {when}: {sample.count:,} macroparticles{share}.")
