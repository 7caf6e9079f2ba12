"""Writes results with known contents, of shapes and sizes that a short run would not give."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

VOLT = (2, 1, -3, -1, 0, 0, 0)


@contextmanager
def snapshot(results: Path, step: int, folder: str = "snapshots") -> Iterator[Any]:
    (results / folder).mkdir(parents=True, exist_ok=True)
    with h5py.File(results / f"{folder}/step_{step:08}.h5", "w") as file:
        iteration = file.create_group(f"data/{step}")
        iteration.attrs.update(time=step * 1e-9, timeUnitSI=1.0)
        yield iteration


def add_component(group: Any, name: str, values: Any) -> Any:
    """A tuple is the shape of a data set of zeros, which takes no room."""
    if isinstance(values, tuple):
        component = group.create_dataset(name, shape=values, dtype=float)
    else:
        component = group.create_dataset(name, data=values)
    component.attrs["unitSI"] = 1.0
    return component


def add_constant(group: Any, name: str, value: float, count: int) -> None:
    group.create_group(name).attrs.update(value=value, shape=[count], unitSI=1.0)


def add_mesh(iteration: Any, name: str, axes: str, components: dict[str, Any]) -> None:
    """In volts, on cells of 1 mm from -2 mm on. The values of a vector lie half a cell along their own axis."""
    for component, values in components.items():
        dataset = add_component(iteration, f"meshes/{name}/{component}".rstrip("/"), values)
        dataset.attrs["position"] = [0.5 * (axis == component) for axis in axes]
    iteration[f"meshes/{name}"].attrs.update(
        axisLabels=np.array(list(axes), dtype="S"),
        gridSpacing=[1e-3] * len(axes),
        gridGlobalOffset=[-2e-3] * len(axes),
        gridUnitSI=1.0,
        unitDimension=np.array(VOLT, dtype=float),
    )


def add_species(iteration: Any, name: str, count: int, mass: float | None = 2.0, blank: bool = False) -> None:
    """Without a mass, it is a bare set of particles. Along each axis, γv is 1000/s times the position."""
    species = iteration.create_group(f"particles/{name}")
    random = np.random.default_rng(1)
    for axis in "xyz":
        positions = None if blank else random.normal(0, 1e-3, count)
        momenta = None if positions is None else 1000 * positions * (mass or 1)
        for record, values in {"position": positions, "momentum" if mass else "proper_velocity": momenta}.items():
            add_component(species, f"{record}/{axis}", (count,) if values is None else values)
        add_constant(species, f"positionOffset/{axis}", 0, count)
    add_constant(species, "weighting", 5, count)
    if mass:
        add_constant(species, "mass", mass, count)


def write_rows(file: Path, header: str, rows: Any) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))


def write_table(file: Path, times: Any, columns: dict[str, Any]) -> None:
    write_rows(file, ",".join(["step", "time", *columns]), zip(range(len(times)), times, *columns.values()))
