"""What all pictures share: their style, their panels, and axes that know their units."""

import io
import math
import warnings
from collections.abc import Collection, Sequence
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
            "axes.titley": 1,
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


class Sheet:
    """Rows of panels, whose sizes are in inches. matplotlib's own layout takes four times as long as the drawing."""

    def __init__(
        self,
        widths: Sequence[float],
        height: float,
        count: int,
        title: str = "",
        bars: Collection[int] = (),
        left: float = 0.85,
        bar: float = 0.95,
    ) -> None:
        """The columns of `bars` have the room `bar` for a colour bar. `left` is the room for each panel's labels."""
        below, above = 0.55, 0.35
        cells = [left + width + bar * (column in bars) for column, width in enumerate(widths)]
        row_height, rows = below + height + above, math.ceil(count / len(widths))
        size = np.array([sum(cells) + 0.25, rows * row_height + (0.3 if title else 0)])
        self._figure = Figure(figsize=size)
        self._figure.suptitle(title, y=1 - 0.1 / size[1])
        self.panels: list[Any] = []
        for index in range(count):
            row, column = divmod(index, len(widths))
            box = [sum(cells[:column]) + left, (rows - 1 - row) * row_height + below, widths[column], height]
            self.panels.append(self._figure.add_axes(box / np.tile(size, 2)))

    def finish(self, name: str, caption: str) -> Picture:
        stream = io.BytesIO()
        self._figure.savefig(stream, format="png", dpi=DOTS_PER_INCH)
        return Picture(name, caption, stream.getvalue())


def columns_for(count: int) -> int:
    return 2 if count == 4 else min(count, 3)


def add_colour_bar(axes: Any, image: Any, text: str) -> Any:
    inch = 1 / (axes.get_position(original=True).width * axes.figure.get_figwidth())
    return axes.figure.colorbar(image, cax=axes.inset_axes((1 + 0.08 * inch, 0, 0.12 * inch, 1)), label=text)


def logarithmic_range(values: Array) -> tuple[float, float] | None:
    """If a linear axis would show many of these as zero. It leaves out the few that are only round-off."""
    positive = values[values > 0]
    if positive.size < 4 or (values < 0).any() or np.percentile(positive, 25) >= 1e-3 * positive.max():
        return None
    return max(positive.min(), 1e-2 * np.percentile(positive, 10)), positive.max()


def label_decades(axis: Any) -> None:
    """matplotlib's own labels for a logarithmic axis are mathtext, which is off."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"10{superscript(round(math.log10(value)))}"))
    axis.set_minor_formatter(NullFormatter())


def draw_lines(
    axes: Any,
    x: Array,
    lines: dict[str, Array],
    quantity: str,
    unit: str,
    colours: Sequence[Any] = (),
    linear: bool = False,
) -> None:
    """With a legend if there are several. A NaN is a row that recorded nothing, so the line goes on past it."""
    ranges = [span for values in lines.values() if (span := logarithmic_range(values))]
    logarithmic = not linear and len(ranges) == len(lines)
    scale = unscaled(unit) if logarithmic else scale_for(unit, *lines.values())
    for index, values in enumerate(lines.values()):
        known = np.isfinite(values)
        # Dashes let a line show through those that lie on it.
        style = {"color": colours[index]} if colours else {"linestyle": ("-", "--", "-.")[index % 3]}
        axes.plot(x[known], values[known] / scale.factor, marker="." if known.sum() < 20 else "", **style)
    if logarithmic:
        axes.set_yscale("log", nonpositive="mask")
        axes.set_ylim(np.min(ranges) / 3, np.max(ranges) * 3)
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
    ripple = 1e-3 * max(-low, high)
    if low >= -ripple and high > 0:
        return {"cmap": "inferno", "vmin": low if low < high else 0, "vmax": high}
    if high <= ripple and low < 0:
        return {"cmap": "Blues_r", "vmin": low, "vmax": 0}
    size = max(-low, high) or 1
    return {"cmap": "RdBu_r", "vmin": -size, "vmax": size}


def edges_of(centres: Array) -> tuple[float, float]:
    half_step = (centres[-1] - centres[0]) / (2 * (len(centres) - 1)) if len(centres) > 1 else 0.5
    return centres[0] - half_step, centres[-1] + half_step


def moment(step: float, time: float) -> str:
    return f"step {step:.0f}, t = {scale_for('s', np.array([time])).show(time)}"
