"""What `rondo plot` reads, and what it puts on the axes."""

from pathlib import Path
from typing import Any

import made_up
import numpy as np
import pytest
from matplotlib.figure import Figure
from rondo_plot import canvas, snapshots, tables, units
from rondo_plot.report import Report


@pytest.fixture
def drawn(monkeypatch: pytest.MonkeyPatch) -> list[Any]:
    """The figures, as they are saved."""
    figures: list[Any] = []
    save = Figure.savefig

    def keep(figure: Any, *arguments: Any, **keywords: Any) -> None:
        figures.append(figure)
        save(figure, *arguments, **keywords)

    monkeypatch.setattr(Figure, "savefig", keep)
    canvas.set_style()
    return figures


def labels(figure: Any) -> list[tuple[str, str]]:
    return [(axes.get_xlabel(), axes.get_ylabel()) for axes in figure.axes if axes.get_xlabel()]


@pytest.mark.parametrize(
    "unit, value, shown",
    [
        ("s", 6e-9, "6 ns"),
        ("V/m", -2.5e5, "-250 kV/m"),
        ("K", 5000, "5000 K"),
        ("m/s", 5.9e7, "59×10⁶ m/s"),
        ("m^2/s", 0.5, "0.5 m²/s"),
        ("J", 2e-20, "20×10⁻²¹ J"),
        ("", 0, "0"),
    ],
)
def test_a_prefix_goes_only_on_a_unit_that_takes_one(unit: str, value: float, shown: str) -> None:
    assert units.scale_for(unit, np.array([value, np.nan])).show(value) == shown


def test_dimensions_have_names() -> None:
    assert units.unit_of_dimension(np.array([0, 1, -2, -1, 0, 0, 0.0])) == "T"
    assert units.unit_of_dimension(np.array([-1, 0, 0, 0, 1, 0, 0.0])) == "m⁻¹ K"
    assert units.unit_of_dimension(np.zeros(7)) == ""


def test_a_history_has_its_units_and_its_families(tmp_path: Path, drawn: list[Any]) -> None:
    rows = "".join(f"{n},{n}e-9,{n}e-6,{10**n},{n}e-3,nan\n" for n in range(9))
    (tmp_path / "history.csv").write_text("step,time,energy,growth,beam.size_x,beam.size_y\n" + rows)
    (tmp_path / "units.csv").write_text("column,unit\ntime,s\nenergy,J\nbeam.size_x,m\nbeam.size_y,m\n")
    Report(tmp_path, None)

    overall, beam = drawn
    assert labels(overall) == [("t (ns)", "energy (µJ)"), ("t (ns)", "growth")]
    assert [axes.get_yscale() for axes in overall.axes] == ["linear", "log"]
    assert overall.axes[0].lines[0].get_xydata()[-1] == pytest.approx([8, 8])
    assert labels(beam) == [("t (ns)", "size (mm)")]
    assert [text.get_text() for text in beam.axes[0].get_legend().get_texts()] == ["size_x", "size_y"]


def test_names_are_not_mathtext(tmp_path: Path, drawn: list[Any]) -> None:
    (tmp_path / "history.csv").write_text("step,time,$\\bad{$,_a_x,_a_y\n0,0,1,2,3\n")
    assert len(Report(tmp_path, None).sections["History"]) == 1
    assert drawn[0].axes[0].get_title() == "$\\bad{$"
    assert [text.get_text() for text in drawn[0].axes[1].get_legend().get_texts()] == ["_a_x", "_a_y"]


def test_a_wide_array_is_a_map_and_its_last_row(tmp_path: Path, drawn: list[Any]) -> None:
    rows = [["step", "time", *range(20)], *([n, n, *(10.0**-k for k in range(20))] for n in range(3))]
    (tmp_path / "spectrum.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    (tmp_path / "units.csv").write_text("column,unit\nspectrum,J\n")
    Report(tmp_path, None)
    assert labels(drawn[0]) == [("t (s)", "element"), ("element", "spectrum (J)")]


def test_planes_lie_the_right_way_round(tmp_path: Path, drawn: list[Any]) -> None:
    z, y, x = np.indices((16, 4, 5))
    with made_up.snapshot(tmp_path, 3) as iteration:
        made_up.add_mesh(iteration, "E", "zyx", {"x": 100 * z + 10 * y + x})
    Report(tmp_path, None)

    assert labels(drawn[0]) == [("z (mm)", "x (mm)"), ("z (mm)", "y (mm)"), ("x (mm)", "y (mm)")]
    assert [axes.get_title() for axes in drawn[0].axes] == ["y = 0 m", "x = 500 µm", "z = 6 mm"]
    image = drawn[0].axes[0].images[0]
    assert image.get_extent() == pytest.approx([-2.5, 13.5, -2, 3])
    assert image.get_array()[4, 15] == 1524
    assert drawn[0].axes[2].child_axes[0].get_ylabel() == "E_x (V)"


def test_lines_and_maps_show_earlier_snapshots_too(tmp_path: Path, drawn: list[Any]) -> None:
    for step in range(7):
        with made_up.snapshot(tmp_path, step) as iteration:
            made_up.add_mesh(iteration, "line", "y", {"x": np.zeros(8), "y": np.full(8, step)})
            made_up.add_mesh(iteration, "map", "yx", {"": np.full((4, 4), 5)})
    Report(tmp_path, None)

    line, last_map, maps = drawn
    assert labels(line) == [("y (mm)", "line_y (V)")]
    assert [each.get_ydata()[0] for each in line.axes[0].lines] == [1, 3, 4, 6]
    assert last_map.axes[0].child_axes[0].get_ylabel() == "map (V)"
    assert maps.axes[1].get_title() == "step 2, t = 2 ns"


@pytest.mark.parametrize("mass", [2.0, None])
def test_phase_space_is_in_proper_velocity(tmp_path: Path, drawn: list[Any], mass: float | None) -> None:
    with made_up.snapshot(tmp_path, 0) as iteration:
        made_up.add_mesh(iteration, "phi", "x", {"": np.ones(4)})
        made_up.add_species(iteration, "ions", 100, mass)
        made_up.add_species(iteration, "none", 0)
    assert "the species none has no particles at step 0" in Report(tmp_path, None).notes

    assert labels(drawn[1]) == [("x (mm)", f"γv_{axis} (m/s)") for axis in "xyz"]
    dots = drawn[1].axes[0].lines[0]
    assert dots.get_ydata() == pytest.approx(dots.get_xdata())


def test_a_sample_of_particles_keeps_their_weight(
    tmp_path: Path, drawn: list[Any], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(snapshots, "MOST_PARTICLES", 12_500)
    with made_up.snapshot(tmp_path, 0) as iteration:
        made_up.add_species(iteration, "ions", 100_000)
    assert "100,000 macroparticles, of which one in 11" in Report(tmp_path, None).sections["Particles"][0].caption

    monkeypatch.setattr(snapshots, "MOST_PARTICLES", 20_000)
    Report(tmp_path, None)
    assert drawn[1].axes[0].images[0].get_array().sum() == pytest.approx(5 * 100_000)


def test_a_huge_snapshot_is_not_loaded_whole(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each of its arrays would take terabytes."""
    monkeypatch.setattr(snapshots, "MOST_PARTICLES", 1000)
    monkeypatch.setattr(snapshots, "MOST_POINTS_ALONG_A_PLANE", 100)
    with made_up.snapshot(tmp_path, 0) as iteration:
        made_up.add_mesh(iteration, "rho", "zyx", {"": (8192, 8192, 8192)})
        made_up.add_species(iteration, "ions", 10**12, blank=True)
    report = Report(tmp_path, None)
    assert len(report.sections["Fields"]) == len(report.sections["Particles"]) == 1


def test_a_huge_table_keeps_its_last_row(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(tables, "MOST_NUMBERS", 12)
    (tmp_path / "history.csv").write_text("step,time,a\n" + "".join(f"{n},{n},1\n" for n in range(11)))
    assert list(tables.read_table(tmp_path / "history.csv").steps) == [0, 3, 6, 9, 10]


def test_waiting_is_a_part_of_its_phase(tmp_path: Path, drawn: list[Any]) -> None:
    (tmp_path / "phases.csv").write_text('phase,seconds,seconds_waiting\npush,1,0\n"solve, twice",3,1\n')
    Report(tmp_path, None)
    axes = drawn[0].axes[0]
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["solve, twice", "push"]
    assert [bar.get_width() for bar in axes.patches] == [2, 1, 1, 0]
