"""Reads snapshots with h5py, as their users do."""

import csv
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

DECKS = Path(__file__).parents[3] / "examples" / "decks"
BEAM = [DECKS / "beam_injection.inp", "grid.cells=16,12,20", "time.steps=40", "output.snapshot_every=20"]
HOARD = ["stateful", "grid.hi=1,1,1", "time.dt=0.5", "time.steps=2", "output.snapshot_every=2"]
C = 299792458.0
EPSILON0 = 8.8541878188e-12


def coordinates(mesh: Any, component: Any) -> dict[str, Any]:
    """The position of each value along each axis, by openPMD's rule."""
    axes = zip(
        mesh.attrs["axisLabels"],
        component.shape,
        component.attrs["position"],
        mesh.attrs["gridSpacing"],
        mesh.attrs["gridGlobalOffset"],
    )
    lines = {label.decode(): offset + (np.arange(count) + shift) * step for label, count, shift, step, offset in axes}
    return dict(zip(lines, np.meshgrid(*lines.values(), indexing="ij")))


def by_id(species: Any, path: str) -> Any:
    return species[path][()][np.argsort(species["id"][()])]


class Snapshots(unittest.TestCase):
    def simulate(self, ranks: int, *arguments: Any) -> tuple[Any, dict[str, float]]:
        """Returns the last iteration, and the last row of the history."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        command = ["rondo", "run", "-n", str(ranks), *arguments, f"output.directory={folder}/out"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        self.files = sorted((folder / "out" / "snapshots").iterdir())
        (iteration,) = self.enterContext(h5py.File(self.files[-1]))["data"].values()
        with (folder / "out" / "history.csv").open() as history:
            return iteration, {name: float(value) for name, value in list(csv.DictReader(history))[-1].items()}

    def test_has_the_attributes_that_openpmd_requires(self) -> None:
        step, row = self.simulate(2, *BEAM)
        self.assertEqual([file.name for file in self.files], [f"step_{n:08}.h5" for n in (0, 20, 40)])
        root = step.file.attrs
        self.assertEqual(root["openPMD"], np.bytes_("1.1.0"))
        self.assertEqual(root["openPMDextension"].dtype, np.uint32)
        self.assertEqual((root["basePath"], root["iterationEncoding"]), (b"/data/%T/", b"fileBased"))
        self.assertEqual((step.name, step.attrs["time"], step.attrs["dt"]), ("/data/40", row["time"], 1e-11))
        meshes = step[root["meshesPath"].decode()]
        units = {name: list(mesh.attrs["unitDimension"][:4]) for name, mesh in meshes.items()}
        self.assertEqual(units, {"E": [1, 1, -3, -1], "B": [0, 1, -2, -1], "phi": [2, 1, -3, -1], "rho": [-3, 0, 1, 1]})
        self.assertEqual(list(meshes["E"].attrs["axisLabels"]), [b"z", b"y", b"x"])
        self.assertEqual(meshes["E/x"].shape, (21, 13, 17))
        beam = step[root["particlesPath"].decode()]["beam"]
        self.assertEqual(list(beam["momentum"].attrs["unitDimension"][:4]), [1, 1, -1, 0])
        self.assertEqual(list(beam["positionOffset/x"].attrs["shape"]), [row["beam.count"]])

    def test_agrees_with_the_history(self) -> None:
        step, row = self.simulate(3, *BEAM)
        beam = step["particles/beam"]
        mass, weights = beam["mass"].attrs["value"], beam["weighting"][()]
        squares = sum(beam["momentum"][axis][()] ** 2 for axis in "xyz") / (mass * C) ** 2
        kinetic_energy = np.sum(weights * squares / (1 + np.sqrt(1 + squares))) * mass * C**2
        assert_allclose(kinetic_energy, row["kinetic_energy"], rtol=1e-12)
        assert_allclose(weights.sum() * beam["charge"].attrs["value"], row["beam.charge"], rtol=1e-12)
        assert_allclose(np.average(beam["position/z"], weights=weights), row["beam.centre_z"], rtol=1e-12)

        def integral(values: Any) -> Any:
            for spacing in step["meshes/E"].attrs["gridSpacing"]:
                values = (values[1:] + values[:-1]).sum(axis=0) * spacing / 2
            return values

        squares = sum(step["meshes/E"][axis][()] ** 2 for axis in "xyz")
        assert_allclose(EPSILON0 / 2 * integral(squares), row["field_energy"], rtol=1e-12)
        assert_allclose(integral(step["meshes/rho"][()]), row["beam.charge"], rtol=1e-12)

    def test_is_the_same_on_any_rank_count(self) -> None:
        (one, _), (five, _) = (self.simulate(ranks, *BEAM, "reproducible=true") for ranks in (1, 5))
        assert_array_equal(one["meshes/E/z"], five["meshes/E/z"])
        assert_array_equal(by_id(one["particles/beam"], "momentum/x"), by_id(five["particles/beam"], "momentum/x"))

    def test_puts_each_value_at_its_place_in_grids_of_many_slabs(self) -> None:
        for cells, stride, shape in [
            ("70,60,50", "3,1,7", (8, 60, 24)),
            ("500,1,400", "1,1,1", (400, 500)),
            ("300000,1,1", "7,1,1", (42858,)),
            ("1,9,1", "1,2,1", (5,)),
            ("1,1,1", "1,1,1", (1,)),
        ]:
            with self.subTest(cells):
                step, _ = self.simulate(3, *HOARD, f"grid.cells={cells}", f"output.field_stride={stride}")
                ramp = step["meshes/ramp"]
                self.assertEqual((ramp.shape, ramp.dtype), (shape, np.float32))
                at = coordinates(ramp, ramp)
                assert_allclose(ramp, at.get("x", 0) + 10 * at.get("y", 0) + 100 * at.get("z", 0), rtol=1e-6)
                assert_allclose(step["meshes/wave_re"], 2 * ramp[()])
                assert_allclose(step["meshes/wave_im"], -1.5)

    def test_bare_particles_keep_their_ids_and_attributes(self) -> None:
        step, _ = self.simulate(4, *HOARD, "grid.cells=8,8,8")
        dust = step["particles/dust"]
        assert_array_equal(by_id(dust, "id"), ~np.arange(100, dtype=np.uint64)[::-1])
        assert_array_equal(dust["age"], 1.0)
        assert_array_equal(dust["proper_velocity/y"], 2.0)

    def test_gives_every_name_a_record_of_its_own(self) -> None:
        step, _ = self.simulate(2, *HOARD, "grid.cells=4,4,4", "output.odd_names=true")
        for value, name in enumerate(["a_plus", "a_minus", "a_", "dE_dx", "wave_re"], start=1):
            assert_array_equal(step["meshes"][name], value)
        self.assertEqual(step["meshes/dE_dx"].attrs["originalName"], b"dE/dx")
        assert_allclose(step["meshes/wave_re_"], 2 * step["meshes/ramp"][()])
        self.assertLessEqual({"id", "id_", "s_plus", "s_minus"}, set(step["particles/odd"]))

    def test_tells_positrons_from_electrons(self) -> None:
        pairs = [f"species.{name}.{key}" for name in ("e+", "e-") for key in ("mass=m_e", "density=1", "per_cell=1")]
        step, _ = self.simulate(2, *BEAM, *pairs, "species.e+.charge=q_e", "species.e-.charge=-q_e")
        signs = {name: np.sign(each["charge"].attrs["value"]) for name, each in step["particles"].items()}
        self.assertEqual(signs, {"beam": -1, "e_plus": 1, "e_minus": -1})
        results = self.files[-1].parents[1]
        subprocess.run(["rondo", "plot", results], check=True, stdout=subprocess.DEVNULL)
        self.assertLessEqual({"particles-e+.png", "particles-e-.png"}, {file.name for file in results.glob("plots/*")})

    def test_staggers_the_yee_grid(self) -> None:
        step, _ = self.simulate(2, *BEAM, "fields.solver=yee", "time.dt=4e-12")
        meshes = step["meshes"]
        self.assertEqual(set(meshes), {"E", "B", "J", "rho"})
        self.assertEqual(list(meshes["E/x"].attrs["position"]), [0, 0, 0.5])
        self.assertEqual(list(meshes["B/x"].attrs["position"]), [0.5, 0.5, 0])
        self.assertEqual(meshes["J"].attrs["timeOffset"], -2e-12)
        spacings = meshes["E"].attrs["gridSpacing"]
        slopes = (np.diff(meshes["E"][name], axis=i, prepend=0) / spacings[i] for i, name in enumerate("zyx"))
        inside = (slice(1, -1),) * 3
        rho = meshes["rho"][inside]
        assert_allclose(EPSILON0 * sum(slopes)[inside], rho, atol=1e-11 * np.abs(rho).max())

    def test_selects_and_thins(self) -> None:
        many = [*BEAM, "species.beam.inject.per_cell=400"]
        whole, _ = self.simulate(2, *many, "output.fields=none")
        self.assertEqual(list(whole["meshes"]), [])
        part, _ = self.simulate(
            3, *many, "output.fields=e, RHO", "output.particle_fraction=0.25", "output.particle_filter=x>0"
        )
        self.assertEqual(set(part["meshes"]), {"E", "rho"})
        everything, kept = whole["particles/beam"], part["particles/beam"]
        right = everything["position/x"][()] > 0
        self.assertGreater(right.sum(), 50_000)
        self.assertTrue(np.isin(kept["id"], everything["id"][()][right]).all())
        assert_allclose(len(kept["id"]), right.sum() / 4, rtol=0.03)
        assert_allclose(np.sum(kept["weighting"]), np.sum(everything["weighting"][()][right]), rtol=0.03)
        self.assertEqual(list(self.simulate(2, *BEAM, "output.species=none")[0]["particles"]), [])


if __name__ == "__main__":
    unittest.main()
