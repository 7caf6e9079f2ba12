"""Runs a command on chosen cores, and measures it."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Reading(NamedTuple):
    value: float
    unit: str

    def lead_over(self, other: "Reading") -> float:
        """How many times better this is. More is better of a rate, and less of anything else."""
        return self.value / other.value if self.unit.endswith("/s") else other.value / self.value


Readings = dict[str, Reading]


class Failure(Exception):
    """A contestant did not finish its work."""


@dataclass(frozen=True)
class Command:
    words: list[str | Path]
    cpus: list[int]
    environment: dict[str, str] = field(default_factory=dict)

    def output(self) -> str:
        return self._run(watch_memory=False)[0]

    def readings(self) -> Readings:
        """Of a probe that prints lines of a name, a value and a unit."""
        lines = re.findall(r"^(\w+) ([\d.]+) (\S+)$", self.output(), re.MULTILINE)
        return {name: Reading(float(value), unit) for name, value, unit in lines}

    def seconds(self) -> float:
        return self._run(watch_memory=False)[1]

    def peak_bytes(self) -> int:
        """Of all its processes together, with shared pages counted once. Watching slows them, so nothing is timed."""
        return self._run(watch_memory=True)[2]

    def _run(self, watch_memory: bool) -> tuple[str, float, int]:
        words = [str(word) for word in self.words]
        peak = 0
        os.sched_setaffinity(0, self.cpus)
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            process = subprocess.Popen(
                words, cwd=folder, env=os.environ | self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            while watch_memory and process.poll() is None:
                peak = max(peak, _bytes_of_family(process.pid))
                time.sleep(0.005)
            status = process.wait()
            seconds = time.perf_counter() - start
            log.seek(0)
            output = log.read()
        if status != 0:
            raise Failure(f"{shlex.join(words)} ended with status {status}:\n{output}")
        return output, seconds, peak


def _bytes_of_family(pid: int) -> int:
    process = Path("/proc", str(pid))
    try:
        own = re.findall(r"^Pss: +(\d+) kB", (process / "smaps_rollup").read_text(), re.MULTILINE)
        children = " ".join(path.read_text() for path in process.glob("task/*/children")).split()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return 1024 * sum(map(int, own)) + sum(_bytes_of_family(int(child)) for child in children)
