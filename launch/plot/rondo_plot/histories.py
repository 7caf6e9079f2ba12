"""Pictures of the tables: the history, recorded arrays, and time by phase."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from .canvas import (
    MOST_LINES,
    Picture,
    Sheet,
    add_colour_bar,
    colours_for,
    columns_for,
    draw_lines,
    label_decades,
    logarithmic_range,
    moment,
)
from .tables import Phase, Table
from .text import label
from .units import Array, scale_for, unscaled

MOST_PANELS = 12
MOST_BARS = 40
MOST_CELLS_ALONG_A_MAP = 600


def chunks(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def family_of(column: str) -> str:
    """beam.size_x is one of beam.size, and beam.absorbed.z_hi one of beam.absorbed."""
    return ".".join(column.split(".")[:2]) if column.count(".") > 1 else re.sub(r"(?<=.)_[xyz]$", "", column)


def draw_against_time(axes: Any, table: Table, lines: dict[str, Array], title: str, unit: str) -> None:
    time = scale_for("s", table.times)
    draw_lines(axes, table.times / time.factor, lines, label(title.split(".", 1)[-1], 20), label(unit))
    axes.set_title(label(title))
    axes.set_xlabel(time.axis_label("t"))


def thinning(table: Table) -> str:
    return f" One row in {table.stride} is drawn." if table.stride > 1 else ""


def history_pictures(table: Table, units: dict[str, str]) -> Iterator[Picture]:
    """A picture for the columns of each species, and in it a panel for each family of columns that share a unit."""
    owners: dict[str, dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, column in enumerate(table.columns):
        owner = column.split(".")[0] if "." in column else ""
        owners[owner][family_of(column), units.get(column, "")].append(index)

    for owner, families in owners.items():
        parts = [(*key, part) for key, indices in families.items() for part in chunks(indices, MOST_LINES)]
        for some in chunks(parts, MOST_PANELS):
            sheet = Sheet([3.1] * columns_for(len(some)), 2, len(some))
            for axes, (family, unit, indices) in zip(sheet.panels, some):
                lines = {table.columns[index].removeprefix(f"{owner}."): table.values[:, index] for index in indices}
                draw_against_time(axes, table, lines, family if len(lines) > 1 else table.columns[indices[0]], unit)
            caption = ", ".join(dict.fromkeys(family for family, _, _ in some)) + "." + thinning(table)
            yield sheet.finish(f"history-{owner}" if owner else "history", caption)


def draw_map(axes: Any, table: Table, unit: str) -> None:
    rows, columns = (np.unique(np.linspace(0, n - 1, MOST_CELLS_ALONG_A_MAP, dtype=int)) for n in table.values.shape)
    values = table.values[np.ix_(rows, columns)].T
    time = scale_for("s", table.times)
    logarithmic = logarithmic_range(values)
    scale = unscaled(unit) if logarithmic else scale_for(unit, values)
    colours = {"cmap": "inferno", "norm": LogNorm(*logarithmic)} if logarithmic else colours_for(scale, values)
    image = axes.pcolormesh(
        table.times[rows] / time.factor, columns, values / scale.factor, shading="nearest", **colours
    )
    bar = add_colour_bar(axes, image, scale.unit)
    if logarithmic:
        label_decades(bar.ax.yaxis)
    axes.set(xlabel=time.axis_label("t"), ylabel="element")
    if table.times[0] < table.times[-1]:
        axes.set_xlim(table.times[[0, -1]] / time.factor)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def array_picture(name: str, table: Table, unit: str) -> Picture:
    if not table.columns:
        raise ValueError("it has no column but step and time")
    if len(table.columns) <= MOST_LINES:
        sheet = Sheet([3.1], 2, 1)
        draw_against_time(sheet.panels[0], table, dict(zip(table.columns, table.values.T)), name, unit)
    else:
        sheet = Sheet([3.6, 3.6], 2.4, 2, bars=[0])
        whole, last = sheet.panels
        draw_map(whole, table, label(unit))
        whole.set_title(label(name))
        draw_lines(last, np.arange(len(table.columns)), {name: table.values[-1]}, label(name), label(unit))
        last.set(title=moment(table.steps[-1], table.times[-1]), xlabel="element")
    return sheet.finish(f"array-{name}", f"The elements of {name}.{thinning(table)}")


def phases_picture(phases: list[Phase]) -> Picture:
    total = sum(phase.seconds for phase in phases)
    if not 0 < total < np.inf:
        raise ValueError("its seconds add up to no time")
    longest = sorted(phases, key=lambda phase: -phase.seconds)[:MOST_BARS]
    scale = scale_for("s", np.array([longest[0].seconds]))
    waiting = np.array([phase.seconds_waiting for phase in longest]) / scale.factor
    working = np.array([phase.seconds for phase in longest]) / scale.factor - waiting

    names = [label(phase.name) for phase in longest]
    sheet = Sheet([6], 0.26 * len(names), 1, left=0.3 + 0.085 * max(map(len, names)))
    (axes,) = sheet.panels
    rows = range(len(longest))
    axes.barh(rows, working, label="working")
    bars = axes.barh(rows, waiting, left=working, label="waiting for other ranks")
    axes.bar_label(bars, [f"{phase.seconds / total:.1%}" for phase in longest], padding=3)
    axes.set_yticks(rows, names)
    axes.invert_yaxis()
    axes.set_xlim(0, 1.12 * longest[0].seconds / scale.factor)
    axes.set_xlabel(scale.axis_label("wall time, mean over the ranks"))
    axes.grid(True, axis="x")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncol=2)
    return sheet.finish("phases", f"Time by phase, of {total:.3g} s in all.")
