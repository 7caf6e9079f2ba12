"""What all pictures share: their style, their panels, and axes that know their units."""

import io
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .text import label
from .units import Array, Scale, scale_for, superscript, unscaled

DOTS_PER_INCH = 130
MOST_LINES = 10


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes


def set_style() -> None:
    # The user's own settings could turn on TeX, which would interpret the names of columns.
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(
        {
            "text.parse_math": False,
            "font.size": 9,
            "axes.titlesize": 10,
            "legend.fontsize": 8,
            "legend.frameon": False,
            "grid.color": "#e6e6e6",
            "axes.axisbelow": True,
            "axes.edgecolor": "#888888",
            "axes.formatter.limits": (-4, 5),
            "lines.linewidth": 1.4,
            "agg.path.chunksize": 10_000,
        }
    )
    # A name in a script that the font lacks is drawn as boxes, and stands whole in the caption.
    warnings.filterwarnings("ignore", "Glyph .* missing from")


def panels(count: int, columns: int, width: float = 3.8, height: float = 2.7) -> tuple[Any, list[Any]]:
    """A figure with so many panels, each of this size in inches."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(width * columns, height * rows + 0.3), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def finish(figure: Any, name: str, caption: str) -> Picture:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=DOTS_PER_INCH, bbox_inches="tight")
    return Picture(name, caption, stream.getvalue())


def spans_decades(values: Array) -> bool:
    """Whether a linear axis would show most of these as zero."""
    finite = values[np.isfinite(values)]
    positive = finite[finite > 0]
    return bool(finite.size > 3 and finite.min() >= 0 and positive.size > 0.9 * finite.size) and bool(
        np.percentile(positive, 25) < 1e-3 * positive.max()
    )


def label_decades(axis: Any) -> None:
    """matplotlib's own labels for a logarithmic axis are mathtext, which is off."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"10{superscript(round(math.log10(value)))}"))
    axis.set_minor_formatter(NullFormatter())


def draw_lines(
    axes: Any, x: Array, lines: dict[str, Array], quantity: str, unit: str, colours: Sequence[Any] = ()
) -> None:
    """With a legend if there are several. A NaN is a row in which nothing was recorded, so the line goes on past it."""
    logarithmic = all(spans_decades(values) for values in lines.values())
    scale = unscaled(unit) if logarithmic else scale_for(unit, *lines.values())
    for index, values in enumerate(lines.values()):
        known = np.isfinite(values)
        colour = colours[index] if colours else f"C{index}"
        axes.plot(x[known], values[known] / scale.factor, color=colour, marker="." if known.sum() < 20 else "")
    if logarithmic:
        axes.set_yscale("log", nonpositive="mask")
        label_decades(axes.yaxis)
    axes.set_ylabel(scale.axis_label(quantity))
    axes.grid(True)
    if len(lines) > 1:
        # Set afterwards, since matplotlib drops a label that starts with an underscore.
        legend = axes.legend(axes.get_lines(), ["line"] * len(lines))
        for text, name in zip(legend.get_texts(), lines):
            text.set_text(label(name, 30))


def colours_for(scale: Scale, *arrays: Array) -> dict[str, Any]:
    """White is zero where the sign changes, or is negative throughout."""
    finite = np.concatenate([each[np.isfinite(each)] for each in arrays]) / scale.factor
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    if low >= 0 and high > 0:
        return {"cmap": "inferno", "vmin": low if low < high else 0, "vmax": high}
    if high <= 0 and low < 0:
        return {"cmap": "Blues_r", "vmin": low, "vmax": 0}
    size = max(-low, high) or 1
    return {"cmap": "RdBu_r", "vmin": -size, "vmax": size}


def edges_of(centres: Array) -> tuple[float, float]:
    half_step = (centres[-1] - centres[0]) / (2 * (len(centres) - 1)) if len(centres) > 1 else 0.5
    return centres[0] - half_step, centres[-1] + half_step


def moment(step: float, time: float) -> str:
    return f"step {step:.0f}, t = {scale_for('s', np.array([time])).show(time)}"
