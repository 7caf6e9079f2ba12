"""`rondo scan`, on a capacitor whose energy is known."""

import csv
import os
import re

import pytest
from support.terminal import Terminal

DECK = """app = pic
[constants]
v = 1
gap = 0.01
n = 2
[grid]
cells = 4 1 1
hi = gap, 1, 1
[time]
dt = 1e-9
steps = n
[fields]
boundary = conductor periodic periodic
potential_hi = v, 0, 0
"""
EPSILON0 = 8.8541878188e-12


@pytest.fixture(autouse=True)
def deck(terminal: Terminal) -> None:
    terminal.write("gap.inp", DECK)


def table(terminal: Terminal, pattern: str = "gap_scan_*.csv") -> dict[str, list[str]]:
    (file,) = terminal.folder.glob(pattern)
    with file.open() as stream:
        return {name: cells for name, *cells in zip(*csv.reader(stream))}


def energies(terminal: Terminal) -> list[float]:
    """In units of that at 1 V and 10 mm."""
    return [float(cell) / (EPSILON0 / 0.02) for cell in table(terminal)["field_energy"]]


def in_front_of_runs(terminal: Terminal, action: str) -> None:
    """Writes the program `wrapped`, which does this before each run, but not before a check."""
    terminal.write("wrapped", f'#!/bin/bash\ncase "$*" in --check*|--help) ;; *) {action};; esac\nexec pic "$@"\n')
    (terminal.folder / "wrapped").chmod(0o755)


def test_each_combination_runs_into_the_folder_of_rondo_run(terminal: Terminal) -> None:
    terminal.run("rondo scan gap.inp 'constants.v=1,max(2,3)' grid.cells=8,1,1 constants.gap=0.01,2e-2")
    found = table(terminal)
    assert list(found)[:4] == ["constants.v", "constants.gap", "step", "time"]
    assert found["constants.v"] == ["1", "1", "3", "3"] and found["constants.gap"] == ["0.01", "0.02"] * 2
    assert energies(terminal) == pytest.approx([1, 0.5, 9, 4.5], rel=1e-9)
    check = terminal.run("rondo check gap.inp constants.gap=2e-2 'constants.v=max(2,3)' grid.cells=8,1,1").stdout
    assert f"Results would go to {found['results'][3]}\n" in check


def test_a_vector_or_a_keyword_can_be_scanned_and_text_stays_text(terminal: Terminal) -> None:
    terminal.run("rondo scan gap.inp fields.potential_hi=-2,0,0 'fields.potential_hi=1 0 0' reproducible=no,yes")
    assert table(terminal)["fields.potential_hi"] == ["'-2,0,0"] * 2 + ["1 0 0"] * 2
    assert energies(terminal) == pytest.approx([4, 4, 1, 1], rel=1e-9)


def test_a_key_that_stands_in_for_one_of_the_deck_can_be_scanned(terminal: Terminal) -> None:
    scan = "rondo scan gap.inp time.cfl=0.5,1"
    assert "of which 2 had finished" in terminal.run(f"{scan}; {scan}").stdout
    assert [float(cell) * 299792458 / 0.0025 for cell in table(terminal)["time"]] == pytest.approx([1, 2])


def test_a_deck_that_fixes_its_blocks_gets_the_ranks_of_rondo_run(terminal: Terminal) -> None:
    terminal.write("hosts", "localhost slots=2\n")
    terminal.run("rondo scan --hostfile hosts gap.inp constants.v=1,2 grid.ranks=2,1,1")
    assert energies(terminal) == pytest.approx([1, 4], rel=1e-9)


def test_runs_are_side_by_side(terminal: Terminal) -> None:
    if "at a time" not in terminal.run("rondo scan gap.inp constants.v=1,2").stdout:
        assert len(os.sched_getaffinity(0)) == 1 or "\n   1  " not in terminal.run("rondo plan").stdout
        pytest.skip("this needs two cores")
    in_front_of_runs(terminal, "touch started.$$; until [ $(ls started.* | wc -l) = 2 ]; do sleep 0.01; done")
    terminal.run("rondo scan -n 1 --timeout 120 ./wrapped gap.inp constants.v=3,4")


def test_failed_runs_lose_no_others_and_are_tried_again(terminal: Terminal) -> None:
    in_front_of_runs(terminal, '[[ $* = *v=2* && ! -e mended ]] && echo "no luck" && exit 3')
    scan = "rondo scan -n 1 ./wrapped gap.inp constants.v=1/0,2,3 constants.gap=0.01,-1"
    errors = terminal.run(scan, status=1).stderr
    assert "the result is infinite" in errors and "constants.v=2 constants.gap=-1 cannot run" in errors
    assert "constants.v=2 constants.gap=0.01 has failed with status 3" in errors
    assert "no luck" in terminal.read("gap_constants.gap=0.01_constants.v=2.log")
    assert table(terminal)["status"] == ["failed"] * 4 + ["finished", "failed"]

    again = terminal.run(f"touch mended; {scan}", status=1).stdout
    assert again.count("Starting") == 1 and "2 of 6 runs finished, and 4 failed" in again
    assert energies(terminal)[2::2] == pytest.approx([4, 9], rel=1e-9)


def test_an_interrupted_scan_goes_on(terminal: Terminal) -> None:
    """The second run is too long to end, until the deck shortens it."""
    terminal.write("gap.inp", DECK.replace("steps = n", "steps = v == 2 ? 1e9 : 2\n[output]\nhistory_every = 500"))
    scan = f"taskset -c {min(os.sched_getaffinity(0))} rondo scan gap.inp constants.v=1,2,3"
    history = "gap_constants.v=2.out/history.csv"
    outcome = terminal.run(f"{scan} & until grep -qs ^500, {history}; do sleep 0.01; done; kill $!; wait $!", 143)
    assert "The same command goes on" in outcome.stderr
    assert table(terminal)["status"] == ["finished", "unfinished", "unfinished"]

    (checkpoint,) = terminal.folder.glob("*v=2.out/checkpoints/*.h5")
    end = int(checkpoint.stem.removeprefix("step_")) + 3
    output = terminal.run(f"sed -i s/1e9/{end}/ gap.inp; {scan}").stdout
    assert "of which 1 had finished" in output and "Resuming constants.v=2" in output
    assert table(terminal)["step"] == ["2", str(end), "2"] and not list(terminal.folder.glob("*.out.1"))
    assert energies(terminal) == pytest.approx([1, 4, 9], rel=1e-9)


@pytest.mark.parametrize("change, energy", [("s/gap = 0.01/gap = 0.02/", 0.5), ("s/steps = n/steps = 1/", 1)])
def test_results_of_another_deck_are_kept_but_not_taken(terminal: Terminal, change: str, energy: float) -> None:
    scan = "rondo scan gap.inp constants.v=1"
    output = terminal.run(f"{scan}; sed -i '{change}' gap.inp; {scan}").stdout
    assert re.search(r"Starting constants.v=1 again: [^\n;]*\nFinished", output)
    assert energies(terminal) == pytest.approx([energy], rel=1e-9)
    assert "step 2" in terminal.read("gap_constants.v=1.out.1/finished.txt")


def test_a_changed_input_file_is_named_without_advice_for_a_restart(terminal: Terminal) -> None:
    scan = "rondo scan gap.inp constants.v=1 species.e.particle=electron species.e.table=e.csv checkpoint.every=2"
    write = "printf 'x,y,z,ux,uy,uz,weight\\n0.005,0.5,0.5,0,0,0,%d\\n' >e.csv"
    output = terminal.run(f"{write} 1; {scan}; {write} 2; {scan}").stdout
    assert " again: species.e.table has changed\nFinished" in output


def test_a_deck_that_changes_stops_the_scan(terminal: Terminal) -> None:
    in_front_of_runs(terminal, "sed -i 's/gap = 0.01/gap = 0.02/' gap.inp")
    core = min(os.sched_getaffinity(0))
    errors = terminal.run(f"taskset -c {core} rondo scan ./wrapped gap.inp constants.v=1,2", status=1).stderr
    assert "constants.gap has changed in the deck" in errors
    assert table(terminal)["status"] == ["failed", "unfinished"]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("gap.inp", "as in constants.v=1,2,3"),
        ("gap.inp constants.v=1, 2", "item 2 of the list is empty"),
        ("gap.inp constants.v=1,2 -n 2", "-n must come before the deck"),
        ("gap.inp constants.w=1,2", "neither defines nor uses this constant"),
        ("gap.inp constants.v=1,2,1", "has constants.v=1 twice"),
        ("gap.inp constants.v=1,000", "thousands separator"),
        ("gap.inp constants.v=1,2 time.stpes=3", "the nearest valid one is time.steps"),
        ("gap.inp time.steps=1,2", "Scan a constant in its place"),
        ("gap.inp constants.v=1,2 output.directory=r", "Leave out output.directory"),
        ("gap.inp constants.v=$(seq -s, 101) constants.n=$(seq -s, 100)", "10000 combinations at most"),
    ],
)
def test_a_fault_is_named_once_and_nothing_is_written(terminal: Terminal, arguments: str, message: str) -> None:
    assert terminal.run(f"rondo scan {arguments}", status=2).stderr.count(message) == 1
    assert terminal.files_in(".") == ["gap.inp"]
