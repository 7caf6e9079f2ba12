"""The results as Markdown and as a picture."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from .scoring import Row

TABLE_HEAD = "| Job | Work | Rondo | Best rival | | Lead | Range | Aim |\n|---|---|---|---|---|---|---|---|"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def table_line(row: Row) -> str:
    aim = "" if row.aim is None else f"{row.aim:.3g}" + (", **short**" if row.is_short else "")
    cells = (
        row.title,
        f"`{row.work}`",
        f"{figure(row.ours.value)} {row.ours.unit}",
        figure(row.theirs.value),
        row.rival,
        figure(row.lead),
        f"{figure(min(row.leads))} to {figure(max(row.leads))}",
        aim,
    )
    return f"| {' | '.join(cells)} |"


def draw(rows: list[Row], path: Path) -> None:
    picture = Figure(figsize=(9, 1.2 + 0.24 * len(rows)), layout="constrained")
    axes = picture.subplots()
    for place, row in enumerate(rows):
        colour = "tab:red" if row.is_short else "tab:blue"
        axes.plot([min(row.leads), max(row.leads)], [place, place], color=colour)
        axes.plot(row.lead, place, "o", color=colour)
        if row.aim is not None:
            axes.plot(row.aim, place, "k|", markersize=11)
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_yticks(range(len(rows)), [f"{row.title}: {row.work} ({row.rival})" for row in rows], fontsize=8)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xscale("log")
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=FormatStrFormatter("%g"),
        minor_formatter=NullFormatter(),
    )
    axes.set_xlabel("Rondo's lead: median and range. A black bar marks the aim.")
    axes.grid(axis="x", alpha=0.3)
    picture.savefig(path, dpi=110)
