"""A species starts from Rondo's snapshots, from a file of WarpX's, and from other forms that the standard allows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
from support.pic_runs import C, M_E, Q_E, Pic
from support.terminal import Terminal

WARPX = Path(__file__).with_name("warpx_2d.h5")
DECK = """
[grid]
cells = 8 1 8
hi = 4e-3 0.25 8e-3
[time]
dt = 1e-13
steps = 0
[fields]
solver = none
boundary = periodic periodic conductor
[output]
snapshot_every = 1
[species.e]
particle = electron
"""
POSITIONS = np.array([[1e-3, 2e-3, 3e-3], [0.1, 0.1, 0.2], [4e-3, 6e-3, 7e-3]])
MOMENTA = np.array([[0.1, 0, 0], [0, 0.2, 0], [0, -1, 3]])
WEIGHTS = np.array([1.0, 20, 300])


def write_unusual_file(path: Path, change: Callable[[Any], Any] = lambda species: None) -> None:
    """It has whole cells and places in them, units of its own, single precision, and values of macroparticles."""
    with h5py.File(path, "w", userblock_size=1024) as file:
        file.attrs.update(openPMD="1.1.0", particlesPath="grains/")
        species = file.create_group("data/0040/grains/beam")
        file["data/0040"].attrs["timeUnitSI"] = 1e-15
        cells = np.floor(POSITIONS / 3e-4).astype(np.int32)
        for i, axis in enumerate("xyz"):
            for record, values, unit in (
                ("position", (POSITIONS[i] / 3e-4 - cells[i]).astype(np.float32), 3e-4),
                ("positionOffset", cells[i], 3e-4),
                ("momentum", MOMENTA[i] * WEIGHTS, M_E * C),
            ):
                species.create_dataset(f"{record}/{axis}", data=values, compression="gzip").attrs["unitSI"] = unit
        species["weighting"] = WEIGHTS
        species.create_dataset("mass", data=WEIGHTS).attrs["unitSI"] = M_E
        for record in ("momentum", "weighting", "mass"):
            species[record].attrs.update(macroWeighted=1, weightingPower=1.0)
        change(species)


def test_a_run_goes_on_from_a_snapshot_on_any_ranks(terminal: Terminal) -> None:
    pic = Pic(terminal, DECK.replace("species.e", "species.e-") + "[species.other]\nparticle = proton")
    plasma = ["species.e-.density=1e14*z", "species.e-.per_cell=200", "species.e-.temperature_ev=1e5"]
    pic.run(*plasma, "time.steps=2", ranks=2, out="first")
    for ranks in (1, 3):
        assert "warning" not in pic.run(
            "species.e-.table=first/snapshots/step_00000002.h5", ranks=ranks, out=f"on{ranks}"
        )
        for column, values in pic.history(f"on{ranks}").items():
            if column.split(".")[-1].startswith(("kinetic", "count", "charge", "centre", "size", "emittance")):
                assert values[0] == pytest.approx(pic.history("first")[column][-1], rel=1e-12, abs=0)
    (name,) = set(pic.last_snapshot("on1")["particles"]) - {"other"}
    assert pic.particles(name, "on1").equal(pic.particles(name, "on3"))


def test_a_flat_run_of_warpx_keeps_its_density_and_energy(terminal: Terminal) -> None:
    pic = Pic(terminal, DECK + f"table = {WARPX}\ntable.species = electrons\ntable.iteration = 2")
    ions = [f"species.ions.table={WARPX}", "species.ions.table.iteration=0", "species.ions.particle=proton"]
    assert "warning" not in pic.run(*ions, "species.ions.fixed=true", ranks=2)
    history = pic.history()
    for charge in (-history["e.charge"][0], history["ions.charge"][0]):
        assert charge / Q_E / (4e-3 * 0.25 * 8e-3) == pytest.approx(1e14, rel=1e-12)
    # WarpX's own ParticleEnergy gives this for a metre along y.
    assert history["kinetic_energy"][0] / 0.25 / 4.56924620532462e-05 == pytest.approx(1, rel=1e-12)


def test_units_offsets_and_weighted_records_are_undone(terminal: Terminal) -> None:
    write_unusual_file(terminal.folder / "beam.dat")
    pic = Pic(terminal, DECK + "table = beam.dat")
    assert "warning" not in pic.run()
    found = pic.particles()
    assert found.x == pytest.approx(POSITIONS, rel=1e-7) and found.u == pytest.approx(MOMENTA)
    assert (found.weight == WEIGHTS).all()
    assert "they keep their positions and velocities" in pic.run("species.e.particle=proton")
    assert pic.particles().u == pytest.approx(MOMENTA)


def test_particles_fly_to_the_time_of_their_momenta(terminal: Terminal) -> None:
    write_unusual_file(terminal.folder / "a.h5", lambda species: species["momentum"].attrs.update(timeOffset=-500))
    pic = Pic(terminal, DECK + "table = a.h5")
    pic.run()
    flight = -5e-13 * C * MOMENTA / np.sqrt(1 + (MOMENTA**2).sum(axis=0)) * [[1], [0], [1]]
    assert pic.particles().x == pytest.approx(POSITIONS + flight, rel=1e-7)


@pytest.mark.parametrize("software, scale", [("WarpX", 0.25), ("other", 1)])
def test_an_axis_that_is_left_out_gets_the_middle(terminal: Terminal, software: str, scale: float) -> None:
    def flatten(species: Any) -> None:
        del species["position/y"]
        species.file.attrs["software"] = software

    write_unusual_file(terminal.folder / "a.h5", flatten)
    pic = Pic(terminal, DECK + "table = a.h5")
    pic.run()
    assert (pic.particles().x[1] == 0.125).all() and (pic.particles().weight == scale * WEIGHTS).all()


def replaced(name: str, values: Any) -> Callable[[Any], None]:
    def change(species: Any) -> None:
        del species[name]
        if values is not None:
            species[name] = values

    return change


@pytest.mark.parametrize(
    "change, message",
    [
        (replaced("weighting", None), "a.h5: /data/0040/grains/beam: it has no record weighting"),
        (replaced("momentum/y", None), "it has no momentum/y"),
        (replaced("position/x", None), "its particles have no x, so grid.cells must be 1 along x"),
        (replaced("weighting", [1, 2]), "weighting has 2 values, and other records have 3"),
        (replaced("weighting", [1, -2, 3]), "particle 1 has the negative weight -2"),
        (replaced("position/z", [0, 0, 1]), "particle 2 has z = 1.0069, outside the walls"),
        (replaced("momentum/z", [np.nan, 0, 0]), "particle 0 has a position, a momentum or a weight that is not"),
        (replaced("mass", [0, 0, 0]), "it gives no mass above 0"),
        (lambda species: species["momentum"].attrs.update(unitDimension=[0] * 7), "the unitDimension of momentum"),
        (lambda species: species.file.attrs.pop("openPMD"), "this HDF5 file is not openPMD"),
        (lambda species: species.file.attrs.pop("particlesPath"), "this iteration has no particles"),
    ],
)
def test_faults_in_a_file_are_named(terminal: Terminal, change: Callable[[Any], Any], message: str) -> None:
    write_unusual_file(terminal.folder / "a.h5", change)
    assert message in Pic(terminal, DECK + "table = a.h5").refusal()


@pytest.mark.parametrize("name", ["a.bpm", "a.json"])
def test_a_table_of_text_may_have_any_name(terminal: Terminal, name: str) -> None:
    terminal.write(name, "x,z,ux,uy,uz,weight\n0,0,0,0,0,5\n")
    pic = Pic(terminal, DECK + f"table = {name}")
    pic.run()
    assert pic.particles().weight.tolist() == [5]


def test_what_is_ambiguous_or_no_hdf5_is_refused(terminal: Terminal) -> None:
    pic = Pic(terminal, DECK + f"table = {WARPX}")
    assert "it has the iterations 0, 2; set species.e.table.iteration" in pic.refusal()
    assert "it has the species electrons, ions; set species.e.table.species" in pic.refusal(
        "species.e.table.iteration=0"
    )
    chosen = ["species.e.table.iteration=0", "species.e.table.species=electrons"]
    assert "its particles have no y" in pic.refusal(*chosen, "grid.cells=8,8,8")
    terminal.run(f"mkdir a.bp5 snapshots; head -c 5000 '{WARPX}' >cut.h5; printf 'x,z,weight\\n0,0,1\\n' >a.csv")
    assert "this is ADIOS data" in pic.refusal("species.e.table=a.bp5")
    assert "name one of them" in pic.refusal("species.e.table=snapshots")
    assert "cannot read cut.h5: truncated file" in pic.refusal("species.e.table=cut.h5")
    assert "table.iteration has no effect" in pic.refusal("species.e.table=a.csv", *chosen)
