"""Goes through a results folder. It draws all that it can, and notes why it left out the rest."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .canvas import Picture, moment
from .fields import Frame, evolution_picture, lines_picture, planes_picture, read_frame
from .histories import array_picture, history_pictures, phases_picture
from .particles import particles_picture
from .snapshots import Mesh, Snapshot, find_snapshots, open_snapshot, sample_particles
from .tables import read_phases, read_table, read_units
from .text import reason
from .timeline import timeline_picture
from .trace import MESSAGES, read_trace
from .traffic import traffic_picture
from .waits import waits_picture

MOST_DECK_BYTES = 2**21
MOST_FRAMES = 4


class BadRequest(Exception):
    """The command line asks for what is not there."""


class Report:
    def __init__(self, results: Path, step: int | None) -> None:
        self.title = results.resolve().name
        self.summary = ""
        self.deck = ""
        self.notes: list[str] = []
        self.sections: dict[str, list[Picture]] = {
            heading: [] for heading in ("History", "Fields", "Particles", "Time by phase", "Trace")
        }
        self._results = results
        self._snapshots: dict[int, Path] = {}

        # A program that is no simulation leaves only traces, and lacks nothing.
        names = {file.name for file in results.iterdir() if not file.match("trace*.json")}
        if step is not None or names - {"plots"}:
            self._add_snapshot(step)
            self._add_tables()
            self._add_phases()
        if (results / "trace.json").exists():
            self._add_trace()
        if (results / "resolved.inp").exists():
            with self._noting_faults("resolved.inp"), (results / "resolved.inp").open("rb") as deck:
                self.deck = deck.read(MOST_DECK_BYTES).decode(errors="replace")

    @contextmanager
    def _noting_faults(self, part: str) -> Iterator[None]:
        try:
            yield
        # h5py raises each of the last five for a file that is damaged or lacks a part.
        except (csv.Error, OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
            note = f"{part} is left out: {reason(error)}"
            if note not in self.notes:
                self.notes.append(note)

    def _add_tables(self) -> None:
        units: dict[str, str] = {}
        if (self._results / "units.csv").exists():
            with self._noting_faults("units.csv"):
                units = read_units(self._results / "units.csv")
        with self._noting_faults("history.csv"):
            history = read_table(self._results / "history.csv")
            self.summary = f"The history reaches {moment(history.steps[-1], history.times[-1])}."
            self.sections["History"] += history_pictures(history, units)
        for file in sorted(self._results.glob("*.csv")):
            if file.stem not in ("history", "units", "phases"):
                with self._noting_faults(file.name):
                    self.sections["History"].append(
                        array_picture(file.stem, read_table(file), units.get(file.stem, ""))
                    )

    def _add_phases(self) -> None:
        if not (self._results / "phases.csv").exists():
            self.notes.append("the run is still going or was cut short, so it has no time by phase")
            return
        with self._noting_faults("phases.csv"):
            self.sections["Time by phase"].append(phases_picture(read_phases(self._results / "phases.csv")))

    def _add_trace(self) -> None:
        with self._noting_faults("trace.json"):
            ranks = read_trace(self._results / "trace.json")
            self.sections["Trace"].append(timeline_picture(ranks))
            if len(ranks) > 1:
                self.sections["Trace"].append(waits_picture(ranks))
            if any(rank.peers[:, MESSAGES].any() for rank in ranks):
                self.sections["Trace"].append(traffic_picture(ranks))

    def _add_snapshot(self, step: int | None) -> None:
        """That of `step`, or else the last that opens."""
        with self._noting_faults("the folder snapshots"):
            self._snapshots = find_snapshots(self._results)
        steps = list(self._snapshots)
        if step is not None and step not in steps:
            nearest = f"the nearest is {min((abs(each - step), each) for each in steps)[1]}" if steps else "it has none"
            raise BadRequest(f"{self._results} has no snapshot of step {step}; {nearest}")
        if not steps:
            self.notes.append("there are no snapshots, so no fields or particles; run with output.snapshot_every=N")
        for candidate in reversed(steps) if step is None else [step]:
            file = self._snapshots[candidate]
            with self._noting_faults(f"snapshots/{file.name}"), open_snapshot(file, candidate) as snapshot:
                self._draw_snapshot(snapshot)
                return

    def _draw_snapshot(self, snapshot: Snapshot) -> None:
        grid_axes: list[str] = []
        for name in snapshot.meshes:
            with self._noting_faults(f"the field {name}"):
                grid_axes = Mesh(snapshot.meshes[name]).axes
                self._add_field(name, read_frame(snapshot, name))
        for name in snapshot.species:
            with self._noting_faults(f"the species {name}"):
                sample = sample_particles(snapshot.species[name])
                if sample.count == 0:
                    self.notes.append(f"the species {name} has no particles at step {snapshot.step}")
                else:
                    self.sections["Particles"].append(particles_picture(name, sample, snapshot, grid_axes))

    def _add_field(self, name: str, last: Frame) -> None:
        pictures = self.sections["Fields"]
        if last.dimensions == 1:
            pictures.append(lines_picture(name, [*self._frames_before(last.step, name), last]))
            return
        pictures.append(planes_picture(name, last))
        if "" in last.cuts and (earlier := self._frames_before(last.step, name)):
            pictures.append(evolution_picture(name, [*earlier, last]))

    def _frames_before(self, last_step: int, name: str) -> list[Frame]:
        """Spread evenly over the snapshots up to this one, less a first one in which the field is still zero."""
        steps = [step for step in self._snapshots if step <= last_step]
        if len(steps) > 1 and (first := self._read_frame(steps[0], name)) and all(map(first.is_zero, first.cuts)):
            del steps[0]
        chosen = np.unique(np.linspace(0, len(steps) - 1, MOST_FRAMES).round().astype(int))[:-1]
        return [frame for index in chosen if (frame := self._read_frame(steps[index], name))]

    def _read_frame(self, step: int, name: str) -> Frame | None:
        file = self._snapshots[step]
        with self._noting_faults(f"snapshots/{file.name}"), open_snapshot(file, step) as snapshot:
            if name in snapshot.meshes:
                return read_frame(snapshot, name)
        return None
