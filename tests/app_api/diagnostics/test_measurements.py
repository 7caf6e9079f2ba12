"""Probes, histograms, averages and the moments in snapshots, against theory."""

import math
import shlex
import shutil
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.pic_runs import EPSILON0, M_E, Q_E, C, Pic, table
from support.terminal import Terminal

K_B = 1.380649e-23

BEAM = Path(__file__).with_name("beam.inp").read_text()

# A cold plasma with a standing Langmuir wave, whose period is 50 steps.
WAVE = """app = pic
[constants]
n = 1e18
w = sqrt(n * q_e^2 / (epsilon0 * m_e))
[grid]
cells = 1 1 32
hi = 1 1 0.05
[time]
dt = 2 * pi / (50 * w)
steps = 100
[species.e]
charge = -q_e
mass = m_e
density = n * (1 + 1e-3 * cos(2 * pi * z / 0.05))
per_cell = 16
loading = quiet
[probe.p]
at = 0 0 0.0125
[probe.line]
from = 0 0 0
to = 0 0 0.05
of = E
every = 25
"""

# A gas with too little charge to have fields.
GAS = """app = pic
[grid]
cells = 4 1 4
hi = 1 1 1
[time]
dt = 1e-10
steps = 4
[species.gas]
charge = 1e-40
mass = m_e
density = 1e6
per_cell = 4000
thermal_speed = 1e6 1e6 1e6
drift = 3e6 0 0
"""

EVERYTHING = """
[probe.line]
from = -3e-3 1e-3 0
to = 2e-3 0 32e-3
of = E B rho beam.flux beam.temperature
[histogram.phase]
of = r, vz
range = 0 3e-3 5e7 7e7
bins = 5 7
filter = x > 0 && energy_ev > 10.01e3
[average.a]
of = E beam.density beam.temperature
every = 12
steps = 8
[average.b]
of = rho
sample_every = 3
"""


def column(results: Path, name: str) -> Any:
    return table(results / "history.csv")[name]


def units(results: Path) -> dict[str, str]:
    return dict(zip(*table(results / "units.csv").values()))


def array(results: Path, name: str) -> Any:
    return np.loadtxt(results / f"{name}.csv", delimiter=",", skiprows=1, ndmin=2)[:, 2:]


def axes(results: Path, name: str) -> list[Any]:
    found = table(results / "axes" / f"{name}.csv")
    return list(map(np.linspace, found["first"], found["last"], found["count"].astype(int)))


def iteration(results: Path, folder: str, step: int) -> Any:
    return h5py.File(results / folder / f"step_{step:08}.h5")[f"data/{step}"]


def contents(results: Path) -> dict[Path, object]:
    """The text of each table, and the bytes of each mesh."""
    found: dict[Path, object] = {path.relative_to(results): path.read_text() for path in results.rglob("*.csv")}
    del found[Path("phases.csv")]
    found.pop(Path("particles_per_rank.csv"), None)
    for path in results.glob("average_*/*.h5"):
        with h5py.File(path) as file:
            names: list[str] = []
            file.visit(names.append)
            found[path.relative_to(results)] = {
                name: file[name][()].tobytes() for name in names if isinstance(file[name], h5py.Dataset)
            }
    return found


def run(
    terminal: Terminal, deck: str, overrides: str = "", ranks: int = 1, out: str = "out", verb: str = "run"
) -> Path:
    Pic(terminal, deck).run(*shlex.split(overrides), ranks=ranks, out=out, verb=verb)
    return terminal.folder / out


def test_a_beam_in_a_uniform_field(terminal: Terminal) -> None:
    out = run(terminal, BEAM + "[average.steady]\nof = beam.flux beam.density phi\nsteps = 100\n", ranks=2)
    assert_allclose(column(out, "middle.phi"), 1050, rtol=1e-3)
    assert_allclose(column(out, "middle.e_z"), -1e5, rtol=1e-3)
    assert units(out)["middle.e_z"] == "V/m"

    def speed(energy_ev: Any) -> Any:
        return C * np.sqrt(1 - (1 + energy_ev * Q_E / (M_E * C**2)) ** -2)

    # In steady flow, a bin of 100 eV holds what passes while a particle crosses 1 mm.
    (energies,) = axes(out, "spectrum")
    counts = array(out, "spectrum")[-1]
    assert_allclose(energies, np.arange(10050, 13200, 100))
    assert np.sqrt(np.mean((counts / (1e-6 / Q_E * 1e-3 / speed(energies)) - 1) ** 2)) < 0.03
    assert_allclose(counts.sum(), column(out, "beam.charge")[-1] / -Q_E, rtol=1e-3)

    mean = iteration(out, "average_steady", 200)
    assert [mean.attrs[f"average{name}"] for name in ("FirstStep", "LastStep", "Samples")] == [101, 200, 100]
    current = mean["meshes/beam_flux/z"][()].sum(axis=(1, 2)) * 1e-6 * Q_E
    assert_allclose(current, 1e-6, rtol=0.01)
    line_density = mean["meshes/beam_density"][()].sum(axis=(1, 2)) * 1e-6 * Q_E
    assert_allclose(line_density * speed(10e3 + 100 * np.arange(33)), 1e-6, rtol=0.01)
    assert (out / "average_steady.pmd").read_text() == "average_steady/step_%08T.h5\n"


@pytest.mark.parametrize("solver", ["electrostatic", "yee"])
def test_a_standing_wave_has_the_plasma_frequency(terminal: Terminal, solver: str) -> None:
    out = run(terminal, WAVE, f"fields.solver={solver}", ranks=2)
    amplitude = Q_E * 1e18 * 1e-3 / (EPSILON0 * 2 * np.pi / 0.05)
    # The grid lowers the frequency by 0.3%, which is 0.04 radians by the end.
    assert_allclose(column(out, "p.e_z") / amplitude, -np.cos(2 * np.pi * np.arange(101) / 50), atol=0.05)
    (z,) = axes(out, "line.e_z")
    assert len(z) == 33
    assert_allclose(
        array(out, "line.e_z") / amplitude, np.outer([-1, 1, -1, 1, -1], np.sin(z / z[-1] * 2 * np.pi)), atol=0.015
    )


@pytest.mark.parametrize("shape", [1, 3])
def test_a_maxwellian_has_its_histogram_and_its_moments(terminal: Terminal, shape: int) -> None:
    histograms = """[histogram.u]
of = (ux - 3e6) / 1e6
range = -3 3
bins = 6
[histogram.plane]
of = x, uy
range = 0 1 -1e7 1e7
bins = 4, 2
filter = x < 0.75 && (uy > 0 || x < 0.25)
[average.a]
of = gas.temperature
"""
    fields = "output.fields=all,gas.density,gas.flux,GAS.temperature"
    out = run(terminal, GAS + histograms, f"species.gas.shape={shape} output.fields_every=4 {fields}")
    shares = np.diff([math.erf(edge / math.sqrt(2)) / 2 for edge in range(-3, 4)])
    assert np.all(np.abs(array(out, "u") / 1e6 - shares) < 4 * np.sqrt(shares / 64000))
    assert_allclose(array(out, "plane")[0] / 125e3, [1, 0, 0, 0, 1, 1, 1, 0], rtol=0.04)

    meshes = iteration(out, "snapshots", 4)["meshes"]
    assert set(meshes) == {"E", "B", "phi", "rho", "gas_density", "gas_flux", "gas_temperature"}
    assert_allclose(np.mean(meshes["gas_density"]), 1e6, rtol=1e-12)
    assert_allclose(np.mean(meshes["gas_flux/x"]), 3e12, rtol=0.005)
    for temperature in meshes["gas_temperature"], iteration(out, "average_a", 4)["meshes/gas_temperature"]:
        assert_allclose(np.mean(temperature), M_E * 1e12 / K_B, rtol=0.012)
        assert list(temperature.attrs["unitDimension"]) == [0, 0, 0, 0, 1, 0, 0]


def test_the_temperature_of_a_fast_hot_gas_is_that_in_its_own_frame(terminal: Terminal) -> None:
    # Each particle has the weight that a boost to gamma = 5 gives it in a Maxwell-Juettner gas with kT = m c^2.
    polynomial: Any = np.polynomial
    nodes, weights = polynomial.laguerre.laggauss(12)
    cosines, shares = polynomial.legendre.leggauss(6)
    rows = ["x,y,z,ux,uy,uz,weight"]
    for u, weight in zip(nodes, weights):
        gamma = math.hypot(1, u)
        for cosine, share in zip(cosines, shares):
            boosted = 5 * u * cosine + math.sqrt(24) * gamma
            count = weight * share * u**2 * math.exp(u - gamma) * (5 + math.sqrt(24) * u * cosine / gamma)
            for side in (-1, 1):
                rows.append(f"0.5,0.5,0.5,{side * C * u * math.sqrt(1 - cosine**2)},0,{C * boosted},{count}")
    terminal.write("rows.csv", "\n".join(rows) + "\n")
    deck = GAS[: GAS.index("density")] + "table = rows.csv\n[probe.p]\nat = 0.5 0.5 0.5\nof = gas.temperature\n"
    out = run(terminal, deck, "time.steps=0")
    assert_allclose(column(out, "p.gas.temperature"), M_E * C**2 / K_B, rtol=1e-3)


@pytest.mark.parametrize(
    "solver", ["fields.solver=electrostatic", "fields.solver=yee fields.boundary=conductor,conductor,conductor"]
)
def test_the_same_bits_on_any_ranks_and_after_a_restart(terminal: Terminal, solver: str) -> None:
    deck = BEAM + EVERYTHING
    if "yee" in solver:
        deck = "\n".join(line for line in deck.splitlines() if not line.startswith("boundary_"))
    common = f"{solver} reproducible=true grid.cells=6,4,8 time.dt=4e-12 output.history_every=5 checkpoint.every=19"
    whole = contents(run(terminal, deck, f"{common} time.steps=40", out="whole"))
    out = run(terminal, deck, f"{common} time.steps=32", ranks=3)
    (out / "checkpoints" / "step_00000032.h5").unlink()
    run(terminal, deck, f"{common} time.steps=40", verb="run --restart", ranks=2)
    assert contents(out) == whole
    assert terminal.files_in("out/average_a") == [
        f"step_000000{name}" for name in ("12.h5", "24.h5", "32.h5.superseded", "36.h5")
    ]
    assert np.count_nonzero(array(out, "phase")[-1]) > 2


def test_each_measurement_finds_its_species_after_a_fixed_one(terminal: Terminal) -> None:
    deck = GAS.replace(
        "[species.gas]", "[species.ions]\ncharge = 0\nmass = 1\nfixed = true\ndensity = 7\n[species.gas]"
    )
    for name in ["ions", "gas"]:
        deck += f"[histogram.{name}]\nspecies = {name}\nof = z\nrange = 0 1\nbins = 1\n"
        deck += f"[track.{name}]\nspecies = {name}\ncount = 1\n"
    deck += "[probe.p]\nat = 0.5 0 0.5\nof = ions.density\n"
    out = run(terminal, deck, "species.gas.per_cell=4 fields.solver=none", ranks=2)
    for name, population in [("ions", 7), ("gas", 1e6)]:
        assert_allclose(array(out, name), np.full((5, 1), population), rtol=1e-12)
        assert_allclose(table(out / "tracks" / f"{name}.csv")["weight"], [population / 64] * 5)
    assert_allclose(column(out, "p.ions.density"), 7, rtol=0.2)


def test_a_restart_that_changes_a_measurement(terminal: Terminal) -> None:
    deck = GAS + "[histogram.u]\nof = ux\nrange = 0 1e7\n[average.a]\nof = gas.density\nsteps = 3\n"
    common = "species.gas.per_cell=2 checkpoint.every=4"
    out = run(terminal, deck, f"{common}")
    again = f"rondo run --restart a.inp {common} output.directory=out time.steps=6"
    said = terminal.run(f"{again} histogram.u.bins=3 checkpoint.allow_changes=histogram", status=2).stderr
    assert "histogram.u had other bins" in said
    said = terminal.run(f"{again} histogram.new.of=x histogram.new.range=0,1 checkpoint.allow_changes=histogram").stderr
    assert "average.a begins with step 5 and not 4" in said
    assert iteration(out, "average_a", 6).attrs["averageFirstStep"] == 5
    assert (len(array(out, "u")), len(array(out, "new"))) == (7, 2)


def test_a_restart_cannot_bring_an_array_back_with_other_axes(terminal: Terminal) -> None:
    pic = Pic(terminal, GAS.replace("4000", "1") + "[checkpoint]\nevery = 4\nallow_changes = histogram probe\n")
    both = ["histogram.u.of=ux", "histogram.u.range=0,1e7", "probe.l.from=0,0,0", "probe.l.to=0,0,1"]
    pic.run(*both)
    pic.run("time.steps=5", verb="run --restart")
    for change, section in [("histogram.u.range=0,2e7", "histogram.u"), ("probe.l.to=0,0,0.9", "probe.l")]:
        others = [key for key in both if not key.startswith(change.split("=")[0])]
        said = pic.run("time.steps=6", *others, change, verb="run --restart", ranks=2, status=2)
        assert f"{section} had other bins or points" in said
    pic.run("time.steps=6", *both, verb="run --restart")
    assert list(table(terminal.folder / "out/u.csv")["step"]) == [0, 1, 2, 3, 4, 6]


def test_values_that_are_not_finite_are_left_out_and_an_empty_histogram_gets_a_warning(terminal: Terminal) -> None:
    terminal.write("rows.csv", "x,y,z,ux,uy,uz,weight\n" + "".join(f"0.5,0,0.1,{u},0,0,1\n" for u in (-10, 0, 10)))
    deck = GAS[: GAS.index("density")] + "table = rows.csv\n[fields]\nsolver = none\n"
    deck += "[output]\nsnapshot_every = 4\nparticle_filter = log10(ux)\n"
    for name, keys in [("log", "of = log10(ux)"), ("some", "of = z\nfilter = 1 / ux"), ("none", "of = z + 5")]:
        deck += f"[histogram.{name}]\nrange = -2 2\nbins = 1\n{keys}\n"
    pic = Pic(terminal, deck)
    said = pic.run(ranks=2)
    assert [list(array(terminal.folder / "out", name)[-1]) for name in ("log", "some", "none")] == [[1], [2], [0]]
    assert len(pic.particles("gas").weight) == 1
    assert said.count("histogram.log.of = log10(ux): this is not a number") == 1 and "histogram.some" not in said
    assert said.count("is empty in every row") == 1 == said.count("histogram.none is empty")


def test_a_constant_that_hides_a_variable_of_the_particle_filter_gets_a_warning(terminal: Terminal) -> None:
    pic = Pic(terminal, GAS.replace("4000", "1") + "[constants]\ngamma = 2\n")
    said = pic.run("output.snapshot_every=4", "output.particle_filter=gamma > 1.5", ranks=2)
    assert said.count("gamma is the constant constants.gamma") == 1
    assert len(pic.particles("gas").weight) == 16


@pytest.mark.parametrize("sign, first", [(">", 7), (">=", 6)])
def test_conditions_see_the_nodes_where_a_user_would_type_them(terminal: Terminal, sign: str, first: int) -> None:
    deck = f"""[grid]
cells = 40 1 8
lo = -10e-3 0 0
hi = 10e-3 1 4e-3
[time]
dt = 1e-12
steps = 0
[fields]
boundary = neumann periodic conductor
potential_hi = 0, 0, abs(x) {sign} 3e-3
[electrode.ring]
inside = abs(x) {sign} 3e-3 and z > 1e-3 and z < 2e-3
[electrode.sheet]
inside = abs(x) {sign} 3e-3 and abs(z - 2.6e-3) < 1e-5
[output]
snapshot_every = 1
"""
    meshes = iteration(run(terminal, deck, ranks=2), "snapshots", 0)["meshes"]
    beyond = np.abs(np.arange(-20, 21)) >= first
    assert_array_equal(np.squeeze(meshes["electrodes"]), np.outer([0, 0, 0, 1, 0, 2, 0, 0, 0], beyond))
    assert_allclose(np.squeeze(meshes["phi"])[-1], beyond, atol=1e-6)


def test_snapshots_have_their_cadences_a_filter_and_the_electrodes(terminal: Terminal) -> None:
    deck = BEAM + "[electrode.ring]\ninside = r > 6e-3 && abs(z - 0.02) < 2e-3\npotential = 2000\n"
    common = "grid.cells=8,8,16 time.steps=30 output.snapshot_every=30 reproducible=true"
    everything = iteration(run(terminal, deck, common, out="all"), "snapshots", 30)["particles/beam"]
    out = run(
        terminal, deck, f"{common} output.fields_every=20 'output.particle_filter=energy_ev > 11e3 && ux > 0'", ranks=2
    )
    assert terminal.files_in("out/snapshots") == [f"step_000000{step:02}.h5" for step in (0, 20, 30)]
    assert (out / "snapshots.pmd").read_text() == "snapshots/step_%08T.h5\n"
    fields, particles = iteration(out, "snapshots", 20), iteration(out, "snapshots", 30)
    assert not fields["particles"].keys() and not particles["meshes"].keys()

    momenta = np.array([everything["momentum"][axis] for axis in "xyz"])
    energies = (np.sqrt(np.sum(momenta**2, axis=0) * C**2 + M_E**2 * C**4) - M_E * C**2) / Q_E
    wanted = everything["id"][()][(energies > 11e3) & (momenta[0] > 0)]
    assert 0 < len(wanted) < len(energies) / 2
    assert sorted(particles["particles/beam/id"]) == sorted(wanted)

    marks = fields["meshes/electrodes"]
    assert list(marks.attrs["names"]) == [b"ring"]
    assert (marks[10, 0, 0], marks[10, 4, 4], marks[5, 0, 0]) == (1, 0, 0)
    assert_allclose(fields["meshes/phi"][()][marks[()] == 1], 2000, rtol=1e-6)


def test_every_snapshot_has_the_same_meshes_when_a_species_becomes_a_beam(terminal: Terminal) -> None:
    deck = BEAM.replace("inject.energy_ev = 10e3", "inject.energy_ev = 1").replace("0 0 3200", "0 0 1e5")
    out = run(
        terminal, deck, "grid.cells=4,6,8 time.steps=40 output.snapshot_every=40 output.field_stride=1,2,1", ranks=2
    )
    first, last = (iteration(out, "snapshots", step)["meshes"] for step in (0, 40))
    assert set(first) == set(last) == {"E", "B", "phi", "rho"}
    assert np.any(last["B/x"])
    assert_array_equal(first["B/x"], np.zeros_like(last["B/x"]), strict=True)
    assert first["B/x"].id.get_storage_size() == 0
    for name in ["B", "B/x"]:
        np.testing.assert_equal(dict(first[name].attrs), dict(last[name].attrs))


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("probe.middle.at=0,0,1", "z = 1 lies outside the domain"),
        ("probe.middle.of=J", "has no J; it offers phi, E, B, rho, beam.density"),
        ("fields.solver=none fields.potential_hi=0,0,0", "has no phi, E or B; it offers rho, beam.density"),
        ("probe.middle.points=5", "this is for a line"),
        ("probe.l.from=0,0,0", "a probe needs `at`"),
        ("probe.l.from=0,0,0 probe.l.to=0,0,0", "has no length"),
        ("probe.beam.at=0,0,0", "the columns beam.* are those of species.beam"),
        ("histogram.kinetic_energy.of=z histogram.kinetic_energy.range=0,1", "has a quantity named kinetic_energy"),
        ("histogram.spectrum.of=pz", "the momentum is the mass times uz"),
        ("histogram.spectrum.of=Qt", "this key knows x, y, z"),
        ("constants.energy_ev=1", "energy_ev is the constant constants.energy_ev"),
        ("constants.gamma=2 histogram.spectrum.filter=gamma*z", "hides the variable gamma"),
        ("histogram.spectrum.range=2,2", "from 2 to 2 is empty"),
        ("histogram.spectrum.of=z,uz", "there are two expressions"),
        ("histogram.spectrum.of=energy", "unknown name energy"),
        ("histogram.spectrum.species=ions", "one of the deck's species: beam"),
        ("histogram.spectrum.bins=2e6", "1048576 is the most"),
        ("histogram.spectrum.every=30", "multiple of output.history_every"),
        ("histogram.units.of=z histogram.units.range=0,1", "writes units.csv itself"),
        ("average.a.of=beam.densty", "has no beam.densty"),
        ("average.a.of=phi average.a.every=5 average.a.steps=6", "only 5 steps between two files"),
        ("output.fields_every=5 output.fields=electrodes", "has no electrodes"),
    ],
)
def test_a_check_refuses(terminal: Terminal, arguments: str, message: str) -> None:
    terminal.write("deck.inp", BEAM)
    assert message in terminal.run(f"rondo check deck.inp {arguments}", status=2).stderr


@pytest.mark.parametrize("keys, bytes_each", [("of=z", 8), ("of=z filter=x>0.5", 16), ("of=energy_ev", 32)])
def test_a_check_counts_the_arrays_of_a_histogram(terminal: Terminal, keys: str, bytes_each: int) -> None:
    terminal.write("deck.inp", GAS + "[histogram.h]\nrange = 0 1\n" + keys.replace(" ", "\n"))
    said = terminal.run("rondo check -n 2 deck.inp species.gas.per_cell=2^26").stdout
    (line,) = (line.split() for line in said.splitlines() if line.lstrip().startswith("diagnostics"))
    assert (float(line[1]), line[2], float(line[3]), line[4]) == (bytes_each, "GiB", bytes_each / 2, "GiB")


def test_an_average_that_the_run_does_not_reach_gets_a_warning(terminal: Terminal) -> None:
    terminal.write("deck.inp", BEAM + "[average.a]\nof = phi\nevery = 300\n")
    assert "begins with step 201 and the run ends" in terminal.run("rondo check deck.inp average.a.steps=100").stderr
    assert "average.a" not in terminal.run("rondo check deck.inp average.a.steps=101").stderr


def test_a_program_measures_its_own_fields_and_particles(terminal: Terminal) -> None:
    command = (
        "$BUILD/tests/bin/own_measurements grid.cells=5,4,3 grid.hi=1,1,1 fields.boundary=conductor,neumann,open "
        "time.dt=1 checkpoint.every=9 output.history_every=4"
    )
    terminal.run(f"rondo run -n 1 {command} time.steps=20 output.directory=whole")
    terminal.run(f"rondo run -n 3 {command} time.steps=9 output.directory=out")
    # The checkpoints alone must be enough.
    out = terminal.folder / "out"
    shutil.rmtree(out / "seen")
    terminal.run(f"rondo run -n 2 --restart {command} time.steps=20 output.directory=out")
    (out / "average_mean" / "step_00000009.h5").unlink()
    assert contents(out) == contents(terminal.folder / "whole")

    # Interpolation is exact for a linear field, up to the walls.
    (distance,) = axes(out, "line.ramp_y")
    assert_allclose(
        array(out, "line.ramp_y"), 2 * np.outer(column(out, "time") ** 2, 6 * distance / 3**0.5), atol=1e-9
    )
    assert_array_equal(array(out, "speeds")[-1], [2 + 3 + 4 + 5, 6 + 7 + 8 + 9 + 10])

    lengths = np.tile([1, 2], 10)
    mean_square = np.average(np.cumsum(lengths)[5:] ** 2, weights=lengths[5:])
    ramp = iteration(out, "average_mean", 20)["meshes/ramp/x"]
    assert list(ramp.attrs["position"]) == [0.5, 0.5, 0]
    assert_allclose(ramp[0, 0], (np.linspace(0, 1, 6) + 2 / 8 + 3 / 6) * mean_square, rtol=1e-13)

    dust = table(out / "seen" / "dust.csv")
    seen = list(zip(dust["step"], dust["id"], dust["note"]))
    assert seen == [(step, grain, 'a, "b"') for step in range(21) for grain in range(10)]
    assert [units(out)[name] for name in ("time", "length", "line.ramp_x")] == ["1/ω, in a lab", "", "T"]

    said = terminal.run(f"rondo run {command} time.steps=1 output.snapshot_every=1 output.particle_filter=energy_ev", 2)
    assert "dust have no mass" in said.stderr
