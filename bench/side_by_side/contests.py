"""The work on which the contestants are compared, and the lead that Rondo aims for."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .contestants import Mpi, Rondo, WarpX
from .running import Command, Reading, Readings

Trial = Callable[[], Readings]


@dataclass(frozen=True)
class Contest:
    title: str
    ours: Trial
    rivals: dict[str, Trial]
    # The rows to show, each with its aim or None.
    aims: dict[str, float | None]


@dataclass(frozen=True)
class Field:
    """Everyone who takes part, and the two cores that they get."""

    cpus: list[int]
    rondo: Rondo
    mpis: list[Mpi]
    warpx: WarpX | None

    def contests(self) -> Iterator[Contest]:
        for group in (self._messages, self._crowds, self._starts, self._transforms, self._plasmas, self._sizes):
            yield from (contest for contest in group() if contest.rivals)

    def floor(self, part: str) -> Command:
        return Command([self.rondo.programs / "floor_probe", part, *map(str, self.cpus)], self.cpus)

    def _probes(self, cpus: list[int], ranks: int, work: str, tcp: bool = False) -> dict[str, Trial]:
        return {mpi.name: mpi.run(cpus, ranks, "mpi_probe", work, tcp=tcp).readings for mpi in self.mpis}

    def _messages(self) -> Iterator[Contest]:
        rows = "latency_8B latency_4KiB latency_64KiB bandwidth_4MiB rate_8B allreduce_8B allreduce_1MiB".split()
        ours = self.rondo.command(self.cpus, "bench", "pair").readings
        yield Contest("pair, shared memory", ours, self._probes(self.cpus, 2, "pair"), dict.fromkeys(rows, 1))

        ours = self.rondo.command(self.cpus, "bench", "pair", "--transport", "tcp").readings
        rows = ["latency_8B", "bandwidth_4MiB"]
        yield Contest("pair, TCP", ours, self._probes(self.cpus, 2, "pair", tcp=True), dict.fromkeys(rows, 1))
        yield Contest("pair, TCP", ours, {"bare sockets": self.floor("tcp").readings}, dict.fromkeys(rows, 1 / 1.2))

    def _crowds(self) -> Iterator[Contest]:
        for title, cpus, ranks, allreduce, alltoall in (
            ("8 ranks", self.cpus, 8, 1.5, 1.5),
            ("32 ranks", self.cpus, 32, 3, 2),
            ("2 ranks on 1 core", self.cpus[:1], 2, 500, None),
        ):
            ours = self.rondo.command(cpus, "bench", "crowd", "-n", str(ranks)).readings
            aims = {"allreduce_8B": allreduce, "alltoall_8KiB": alltoall}
            yield Contest(f"crowd, {title}", ours, self._probes(cpus, ranks, "crowd"), aims)

    def _starts(self) -> Iterator[Contest]:
        for ranks, aim in ((2, 2), (64, 10)):
            ours = partial(_whole_run, self.rondo.run(self.cpus, ranks, "mpi_probe", "hello"))
            rivals: dict[str, Trial] = {
                mpi.name: partial(_whole_run, mpi.run(self.cpus, ranks, "mpi_probe", "hello")) for mpi in self.mpis
            }
            yield Contest(f"start and stop, {ranks} ranks", ours, rivals, {"whole_run": aim})

    def _transforms(self) -> Iterator[Contest]:
        for size, kind, ranks, aim in (
            (128, "complex", 2, 2),
            (256, "complex", 2, 2),
            (96, "complex", 2, 1),
            (200, "complex", 2, 1),
            (256, "real", 2, 1),
            (256, "complex", 8, 1),
        ):
            ours = self.rondo.run(self.cpus, ranks, "fft_probe", str(size), kind).readings
            rivals: dict[str, Trial] = {
                "FFTW-MPI": mpi.run(self.cpus, ranks, "fftw_probe", str(size), kind).readings
                for mpi in self.mpis
                if (mpi.folder / "fftw_probe").exists()
            }
            yield Contest(f"FFT, {size}³ {kind}, {ranks} ranks", ours, rivals, {"transform": aim})

    def _plasmas(self) -> Iterator[Contest]:
        beam = partial(_whole_run, self.rondo.pic(self.cpus, 2, "beam_injection"))
        crowded = partial(_whole_run, self.rondo.pic(self.cpus, 12, "beam_injection"))
        yield Contest("beam_injection, 12 ranks", crowded, {"2 ranks": beam}, {"whole_run": 1 / 1.5})
        if self.warpx is None:
            return

        theirs = partial(_whole_run, self.warpx.pic(self.cpus, "beam_injection"))
        yield Contest("beam_injection", beam, {"WarpX": theirs}, {"whole_run": 8})
        for deck, memory_aim in (("thermal_plasma", 1), ("thermal_walls", None)):
            ours = partial(_step_and_memory, self._seconds_per_step, self.rondo.pic(self.cpus, 2, deck))
            theirs = partial(_step_and_memory, WarpX.seconds_per_step, self.warpx.pic(self.cpus, deck))
            yield Contest(deck, ours, {"WarpX": theirs}, {"step": 5, "memory": memory_aim})

    def _sizes(self) -> Iterator[Contest]:
        """Rondo against itself: a cost that stays flat has a lead of 1."""

        def plasma(length: int, per_cell: int, what: str) -> Readings:
            overrides = f"grid.cells=64 64 {64 * length}", f"grid.hi=20e-6 20e-6 {20e-6 * length}"
            pic = self.rondo.pic(self.cpus, 2, "thermal_plasma", *overrides, f"species.electrons.per_cell={per_cell}")
            count = 64**3 * length * (per_cell if what == "particle" else 1)
            return {
                f"step_per_{what}": Reading(self._seconds_per_step(pic) / count * 1e9, "ns"),
                f"memory_per_{what}": Reading(pic.peak_bytes() / count, "B"),
            }

        for what, length, per_cell in (("particle", 1, 80), ("cell", 10, 8)):
            aims: dict[str, float | None] = {f"step_per_{what}": None, f"memory_per_{what}": None}
            deck = partial(plasma, 1, 8, what)
            yield Contest(f"ten times the {what}s", partial(plasma, length, per_cell, what), {"the deck": deck}, aims)

        few = self.rondo.run(self.cpus, 2, "mpi_probe", "memory").readings
        for ranks in (16, 256):
            many = self.rondo.run(self.cpus, ranks, "mpi_probe", "memory").readings
            yield Contest(f"runtime, {ranks} ranks", many, {"2 ranks": few}, {"memory_per_rank": None})

    def _seconds_per_step(self, pic: Command) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return self.rondo.seconds_per_step(pic, Path(folder, "results"))


def _whole_run(command: Command) -> Readings:
    return {"whole_run": Reading(command.seconds() * 1e3, "ms")}


def _step_and_memory(seconds_per_step: Callable[[Command], float], pic: Command) -> Readings:
    return {"step": Reading(seconds_per_step(pic) * 1e3, "ms"), "memory": Reading(pic.peak_bytes() / 1e6, "MB")}
