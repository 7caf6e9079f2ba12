"""Runs `pic` on small decks, and reads what it has written."""

import csv
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from support.terminal import Terminal

C = 299792458.0
Q_E = 1.602176634e-19
M_E = 9.1093837139e-31
EPSILON0 = 8.8541878188e-12
REST_EV = M_E * C**2 / Q_E


def table(path: Path) -> dict[str, Any]:
    """Returns the columns of a CSV file, by their names."""
    header, *rows = csv.reader(path.read_text().splitlines())
    texts = {"surface", "note", "column", "quantity", "unit"}
    return {
        name: np.array([row[i] for row in rows], dtype=str if name in texts else float) for i, name in enumerate(header)
    }


@dataclass(frozen=True)
class Particles:
    """In the order of the ids. `x` and `u` have a row for each axis, and `u` is gamma v / c."""

    x: Any
    u: Any
    weight: Any

    @property
    def gamma(self) -> Any:
        return np.sqrt(1 + (self.u**2).sum(axis=0))

    def equal(self, other: "Particles") -> bool:
        return all(np.array_equal(a, b) for a, b in zip(vars(self).values(), vars(other).values()))


class Pic:
    def __init__(self, terminal: Terminal, deck: str) -> None:
        self.terminal = terminal
        terminal.write("a.inp", "app = pic\n" + deck.replace("app = pic\n", ""))

    def run(self, *overrides: str, ranks: int = 1, verb: str = "run", status: int = 0, out: str = "out") -> str:
        """Returns what it printed."""
        command = f"rondo {verb} -n {ranks} a.inp output.directory={out} {shlex.join(overrides)} 2>&1"
        return self.terminal.run(command, status).stdout

    def refusal(self, *overrides: str, verb: str = "check") -> str:
        return self.run(*overrides, verb=verb, status=2)

    def history(self, out: str = "out") -> dict[str, Any]:
        return table(self.terminal.folder / out / "history.csv")

    def last_snapshot(self, out: str = "out") -> Any:
        name = max(name for name in self.terminal.files_in(f"{out}/snapshots") if name.endswith(".h5"))
        (iteration,) = h5py.File(self.terminal.folder / out / "snapshots" / name)["data"].values()
        return iteration

    def particles(self, name: str = "e", out: str = "out") -> Particles:
        species = self.last_snapshot(out)["particles"][name]
        order = np.argsort(species["id"][()])

        def vectors(record: str) -> Any:
            return np.array([species[record][axis][()][order] for axis in "xyz"])

        momenta = vectors("momentum") / (species["mass"].attrs["value"] * C)
        return Particles(vectors("position"), momenta, species["weighting"][()][order])
