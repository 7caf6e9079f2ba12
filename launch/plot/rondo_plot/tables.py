"""Reads the CSV files of a results folder, which a run may be writing or have left cut short."""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .units import Array

MOST_NUMBERS = 4_000_000


class BadTable(ValueError):
    def __init__(self, line: int, fault: str) -> None:
        super().__init__(f"line {line} {fault}")


@dataclass(frozen=True)
class Table:
    """history.csv, or a recorded array. `values` has a row for each of `steps`, and a column for each of `columns`."""

    columns: list[str]
    steps: Array
    times: Array
    values: Array
    # Of a table that is too large to hold, every `stride`th row is kept, and the last.
    stride: int


@dataclass(frozen=True)
class Phase:
    name: str
    seconds: float
    seconds_waiting: float


def whole_lines(file: Path) -> Iterator[str]:
    """A last line with no end is left out: its last number may lack digits."""
    with file.open(encoding="utf-8", errors="replace", newline="\n") as stream:
        yield from (line for line in stream if line.endswith("\n"))


def numbers(line_number: int, cells: list[str], count: int) -> Array:
    if len(cells) != count:
        raise BadTable(line_number, f"has {len(cells)} values where the header has {count}")
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        raise BadTable(line_number, "has a value that is not a number") from None


def read_table(file: Path) -> Table:
    row_count = sum(1 for _ in whole_lines(file)) - 1
    if row_count < 1:
        raise ValueError("it has no whole row yet")
    lines = whole_lines(file)
    header = next(lines, "").rstrip("\r\n").split(",")
    if header[:2] != ["step", "time"]:
        raise BadTable(1, "does not start with step,time")

    stride = math.ceil(row_count * len(header) / MOST_NUMBERS)
    rows = np.array(
        [
            numbers(index + 2, line.split(","), len(header))
            for index, line in zip(range(row_count), lines)
            if index % stride == 0 or index == row_count - 1
        ]
    )
    if not np.isfinite(rows[:, :2]).all():
        raise ValueError("a step or a time is not finite")
    values = rows[:, 2:]
    return Table(header[2:], rows[:, 0], rows[:, 1], np.where(np.isfinite(values), values, np.nan), stride)


def read_rows(file: Path, header: list[str]) -> list[list[str]]:
    rows = list(csv.reader(whole_lines(file)))
    if rows[:1] != [header]:
        raise BadTable(1, f"is not {','.join(header)}")
    for number, row in enumerate(rows, start=1):
        if len(row) != len(header):
            raise BadTable(number, f"has {len(row)} values where the header has {len(header)}")
    return rows[1:]


def read_units(file: Path) -> dict[str, str]:
    return {column: unit for column, unit in read_rows(file, ["column", "unit"])}


def read_phases(file: Path) -> list[Phase]:
    rows = read_rows(file, ["phase", "seconds", "seconds_waiting"])
    return [Phase(row[0], *numbers(number, row[1:], 2)) for number, row in enumerate(rows, start=2)]
