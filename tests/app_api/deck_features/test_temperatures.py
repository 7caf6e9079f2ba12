"""`temperature_ev`, and drifts and temperatures that vary, against the Maxwell-Jüttner distribution."""

from typing import Any

import numpy as np
import pytest
from support.pic_runs import C, REST_EV, Pic
from support.terminal import Terminal

BOX = """
[grid]
cells = 1 1 16
hi = 1 1 1
[time]
dt = 1e-15
steps = 0
[fields]
solver = none
[output]
snapshot_every = 1
[species.e]
particle = electron
"""
PLASMA = BOX + "density = 1\nper_cell = 4096\n"
BUNCH = BOX + "bunch.count = 65536\nbunch.population = 1\nbunch.centre = .5 .5 .5\nbunch.size = .1 .1 .1\n"
BEAM = BOX + "inject.face = z_lo\ninject.current_density = 1\ninject.per_cell = 65536\n"


def expect_mean(values: Any, expected: float) -> None:
    assert abs(values.mean() - expected) < 4 * values.std() / np.sqrt(values.size)


def boosted_gas(theta: float, drift: float) -> tuple[Any, Any, Any]:
    """A quadrature of the gas in its rest frame, boosted: the momenta along and across the drift, and their shares."""
    legendre: Any = np.polynomial.legendre
    nodes, weights = legendre.leggauss(400)
    size = (nodes[:, None] + 1) / 2 * np.sqrt(40 * theta * (40 * theta + 2))
    gamma = np.hypot(1, size)
    boost = np.hypot(1, drift)
    # At one time of the laboratory, particles that fly along the drift are denser.
    density = size**2 * np.exp(-(size**2) / (gamma + 1) / theta) * (boost + drift * size * nodes / gamma)
    shares = density * weights[:, None] * weights
    return boost * size * nodes + drift * gamma, size * np.sqrt(1 - nodes**2), shares / shares.sum()


@pytest.mark.parametrize("deck", [PLASMA, BUNCH], ids=["plasma", "bunch"])
def test_a_quiet_gas_at_its_rest_energy_has_the_published_mean_energy(terminal: Terminal, deck: str) -> None:
    pic = Pic(terminal, deck + "loading = quiet\ntemperature_ev = m_e * c^2 / q_e")
    pic.run()
    # Random draws would scatter by 0.0065.
    assert pic.particles().gamma.mean() - 1 == pytest.approx(2.370, abs=0.002)


@pytest.mark.parametrize(
    "deck, theta, drift", [(PLASMA, 1e-14, 0), (PLASMA, 1e-3, 30), (PLASMA, 1, 2), (BUNCH, 0.2, 0.5), (BUNCH, 1e3, 10)]
)
def test_a_drifting_gas_is_the_boost_of_one_at_rest(terminal: Terminal, deck: str, theta: float, drift: float) -> None:
    pic = Pic(terminal, deck + f"temperature_ev = {theta * REST_EV}\ndrift = {0.6 * drift * C} 0 {-0.8 * drift * C}")
    pic.run()
    found = pic.particles()
    along = 0.6 * found.u[0] - 0.8 * found.u[2]
    expected, across, shares = boosted_gas(theta, drift)
    mean = (shares * expected).sum()
    expect_mean(along, mean)
    expect_mean((along - mean) ** 2, (shares * (expected - mean) ** 2).sum())
    expect_mean(found.u[1] ** 2, (shares * across**2).sum() / 2)
    expect_mean(found.u[1] ** 4, (shares * across**4).sum() * 3 / 8)
    # The mean velocity is that of the frame only if the density is right.
    expect_mean(along / found.gamma, drift / np.hypot(1, drift))


@pytest.mark.parametrize("theta, drift", [(1e-6, 0), (1e-6, 2e-3), (1e-7, 0.2), (1, 0), (0.5, 1), (100, 0.3)])
def test_an_injected_gas_is_weighted_by_its_flux(terminal: Terminal, theta: float, drift: float) -> None:
    energy = (np.hypot(1, drift) - 1) * REST_EV
    pic = Pic(terminal, BEAM + f"inject.energy_ev = {energy}\ntemperature_ev = {theta * REST_EV}")
    pic.run("time.steps=1", "species.e.inject.face=z_hi")
    found = pic.particles()
    along, across, shares = boosted_gas(theta, drift)
    flux = shares * np.maximum(along, 0) / np.sqrt(1 + along**2 + across**2)
    flux /= flux.sum()
    mean = (flux * along).sum()
    expect_mean(-found.u[2], mean)
    expect_mean((found.u[2] + mean) ** 2, (flux * (along - mean) ** 2).sum())
    expect_mean(found.u[0] ** 2, (flux * across**2).sum() / 2)


@pytest.mark.parametrize("deck", [PLASMA, BUNCH], ids=["plasma", "bunch"])
@pytest.mark.parametrize("warmth", ["temperature_ev = m_e * s^2 / q_e", "thermal_speed = s s s"])
def test_each_particle_has_the_drift_and_the_warmth_of_its_place(terminal: Terminal, deck: str, warmth: str) -> None:
    pic = Pic(terminal, deck + f"{warmth}\ndrift = 1e5*sin(7*z) 2e4 0\n[constants]\ns = 1e4 * (1 + 5 * z^2)")
    pic.run("fields.boundary=periodic,periodic,conductor")
    found = pic.particles()
    z = found.x[2]
    drift = np.array([1e5 * np.sin(7 * z), 2e4 + 0 * z, 0 * z])
    normal = (found.u * C - drift) / (1e4 * (1 + 5 * z**2))
    for half in (z < 0.5, z > 0.5):
        expect_mean(normal[:, half], 0)
        expect_mean(normal[:, half] ** 2, 1)


def test_an_injected_particle_has_the_temperature_of_its_place_and_time(terminal: Terminal) -> None:
    pic = Pic(terminal, BEAM + "inject.energy_ev = 1e3\ninject.temperature_ev = (x > 0.5) * (t > 0.5e-15)")
    pic.run("time.steps=1")
    found = pic.particles()
    is_warm = found.u[0] != 0
    assert not is_warm[found.x[0] < 0.5].any()
    # Those that entered first have flown furthest.
    expect_mean(found.x[2][is_warm] / (C * found.u[2] / found.gamma)[is_warm], 0.25e-15)
    expect_mean(is_warm, 0.25)
    expect_mean(found.u[0][is_warm] ** 2, 1 / REST_EV)


def test_all_sources_give_the_same_bits_on_any_ranks_and_after_a_restart(terminal: Terminal) -> None:
    sources = "density = 1e6\ninject.energy_ev = 10\ntemperature_ev = 1e5 * (1 + z)\ndrift = 0 c*x 0\n"
    pic = Pic(terminal, BUNCH + BEAM.removeprefix(BOX) + sources + "per_cell = 3\n[checkpoint]\nevery = 2")
    small = ["species.e.bunch.count=50", "species.e.inject.per_cell=2", "grid.cells=4,4,8", "time.dt=1e-10"]
    small += ["reproducible=true", "fields.solver=electrostatic"]
    pic.run(*small, "time.steps=4", out="whole")
    pic.run(*small, "time.steps=2", ranks=3)
    pic.run(*small, "time.steps=4", ranks=2, verb="run --restart")
    assert pic.particles().equal(pic.particles(out="whole"))


def test_a_temperature_keeps_the_grid_from_heating_as_a_thermal_speed_does(terminal: Terminal) -> None:
    pic = Pic(terminal, PLASMA + "[constants]\nwp = sqrt(q_e^2 / (epsilon0 * m_e))\nv = wp / 16 / 12")
    common = ["fields.solver=electrostatic", "species.e.per_cell=32", "time.dt=0.2/wp", "time.steps=1000"]
    common += ["output.snapshot_every=0", "output.history_every=500", "species.e.loading=quiet"]
    printed = pic.run(*common, "species.e.temperature_ev=m_e*v^2/q_e")
    assert "temperature_ev = m_e*v^2/q_e: the Debye length is 0.00521 m" in printed
    energy = pic.history()["kinetic_energy"]
    assert energy[-1] < 1.1 * energy[0]


def test_opposed_flows_of_one_warm_species_start_with_their_magnetic_field(terminal: Terminal) -> None:
    pic = Pic(terminal, PLASMA + "loading = quiet\ntemperature_ev = 1\ndrift = 0, c * sign(0.5 - z), 0")
    for solver in ("yee", "electrostatic"):
        pic.run(f"fields.solver={solver}", "grid.cells=1,1,64", "species.e.per_cell=64")
        # Ampere's law gives a triangle, with the height mu0 J L / 4.
        expected = 1.25663706127e-6 * 1.602176634e-19 * C / np.sqrt(2) / 4
        assert abs(pic.last_snapshot()["meshes/B/x"][()]).max() == pytest.approx(expected, rel=0.05, abs=0)


@pytest.mark.parametrize(
    "deck, message",
    [
        (PLASMA + "temperature_ev = 1\nthermal_speed = 1 0 0", "give this or species.e.thermal_speed, not both"),
        (PLASMA + "temperature_ev = 0.5 - z", "temperature_ev = 0.5 - z: must be at least 0, but is -"),
        (BOX + "temperature_ev = 1", "it has no effect without species.e.density"),
        (BOX + "inject.temperature_ev = 1", "it has no effect without species.e.inject.face"),
        (PLASMA + "temperature = 1", "the nearest valid one is species.e.temperature_ev"),
    ],
    ids=range(5),
)
def test_faults_are_named(terminal: Terminal, deck: str, message: str) -> None:
    assert message in Pic(terminal, deck).refusal()
