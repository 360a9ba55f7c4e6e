"""Writing the figures that records alone give."""

from collections.abc import Callable, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bench.report.charts import ablation_chart, forest, trade_offs
from bench.report.curves import learning_curves, operating_curves, time_curves
from bench.report.rows import ResultTable
from bench.report.style import STYLE, save_figure

FIGURES: dict[str, Callable[[ResultTable], Figure | None]] = {
    "forest": forest,
    "chart": ablation_chart,
    "latency": trade_offs,
    "curves": operating_curves,
    "learning": learning_curves,
    "time": time_curves,
}


def write_figures(tables: Sequence[ResultTable], folder: Path) -> dict[str, dict[str, Path]]:
    """By table, the PNG file of each figure that has something to show. An earlier one that now has not is removed."""
    written: dict[str, dict[str, Path]] = {table.name: {} for table in tables}
    with matplotlib.rc_context(STYLE):
        for table in tables:
            for name, draw in FIGURES.items():
                figure = draw(table)
                save_figure(figure, folder, f"{table.name}.{name}")
                if figure:
                    written[table.name][name] = folder / f"{table.name}.{name}.png"
    return written
