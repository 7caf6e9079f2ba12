"""Rendering takes most of matplotlib's time, so these tests look at figures, and only those of the command render."""

from typing import Any

import pytest
from matplotlib.figure import Figure
from rondo_plot import canvas
from rondo_plot.report import Report


@pytest.fixture
def drawn(monkeypatch: pytest.MonkeyPatch) -> dict[str, Any]:
    """The figures, by the names of their pictures."""
    figures: dict[str, Any] = {}
    finish = canvas.Sheet.finish

    def keep(sheet: canvas.Sheet, name: str, caption: str) -> canvas.Picture:
        figures[name] = sheet.figure
        return finish(sheet, name, caption)

    monkeypatch.setattr(canvas.Sheet, "finish", keep)
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
    canvas.set_style()
    return figures


def labels(figure: Any) -> list[tuple[str, str]]:
    return [(axes.get_xlabel(), axes.get_ylabel()) for axes in figure.axes if axes.get_xlabel()]


def titles(figure: Any) -> list[str]:
    return [axes.get_title() for axes in figure.axes]


def legend(owner: Any) -> list[str]:
    """That of a panel, or of a whole figure."""
    return [text.get_text() for text in (owner.legends[0] if isinstance(owner, Figure) else owner.get_legend()).texts]


def captions(report: Report) -> dict[str, str]:
    return {picture.name: picture.caption for section in report.sections.values() for picture in section}
