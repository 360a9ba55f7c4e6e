"""The figures of a table."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bench.report.rows import ResultRow, ResultTable
from bench.report.style import COLOURS, MARKERS, STYLE, save_figure


def _figure(table: ResultTable, height: float) -> Figure:
    figure = Figure(figsize=(7, height), layout="constrained")
    figure.suptitle(textwrap.fill(table.title, 95), fontsize=9)
    return figure


def ablation_chart(table: ResultTable) -> Figure | None:
    """Each row's mean as a bar from zero, with a dot for each seed where there are several."""
    if not table.factors or not any(row.scores for row in table.rows):
        return None
    figure = _figure(table, 1.3 + 0.28 * len(table.rows))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (metric, label) in zip(panels, (("ap50", "AP50 (%)"), ("ap", "AP50:95 (%)")), strict=True):
        for place, row in enumerate(table.rows):
            spread = row.metric(metric)
            axes.barh(place, spread.mean or 0, 0.65, color=COLOURS[5] if row.factors else COLOURS[7])
            if len(spread.values) > 1:
                axes.plot(spread.values, [place] * len(spread.values), ".", color="black", markersize=4)
            text = "not measured" if spread.mean is None else f"{spread.mean:.1f}"
            axes.annotate(text, (0, place), (5, 0), textcoords="offset points", va="center")
        if (reference := table.rows[0].metric(metric).mean) is not None:
            axes.axvline(reference, color=COLOURS[7], linestyle=":", linewidth=1, zorder=0)
        highest = max(value for row in table.rows for value in row.metric(metric).values)
        axes.set(xlabel=label, xlim=(0, max(1, min(100, 1.05 * highest))))
    panels[0].set_yticks(range(len(table.rows)), [row.name for row in table.rows])
    panels[0].invert_yaxis()
    figure.supxlabel(textwrap.fill(table.legend, 100), fontsize=8)
    return figure


def latency_chart(table: ResultTable) -> Figure | None:
    """AP50 against the median forward time of a frame, with the SD over seeds."""
    points: list[tuple[int, ResultRow]] = [(i, row) for i, row in enumerate(table.rows) if row.scores and row.speed]
    if not points:
        return None
    figure = _figure(table, max(3.6, 0.8 + 0.2 * len(points)))
    axes, handles = figure.subplots(), []
    for index, row in points:
        ap50 = row.metric("ap50")
        assert row.speed is not None and ap50.mean is not None
        style: dict[str, Any] = {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
        handles.append(axes.errorbar(row.speed.forward_ms, ap50.mean, ap50.sd, linestyle="", capsize=2, **style))
        axes.set_xlabel(f"Forward pass, ms a frame ({row.speed.hardware})")
    axes.set_ylabel("AP50 (%)")
    axes.margins(0.15)
    axes.grid()
    axes.legend(
        handles, [table.caption(row) for _, row in points], loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
    )
    return figure


CHARTS: dict[str, Callable[[ResultTable], Figure | None]] = {"chart": ablation_chart, "latency": latency_chart}


def write_figures(table: ResultTable, folder: Path) -> None:
    """Write each figure that has something to show as PDF and PNG, and remove an earlier one that now has not."""
    with matplotlib.rc_context(STYLE):
        for name, draw in CHARTS.items():
            save_figure(draw(table), folder, f"{table.name}.{name}")
