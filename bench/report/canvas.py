"""What the figures of one table share: its title, and a colour, marker and line for each row."""

import textwrap
from collections.abc import Sequence
from typing import Literal, get_args

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from bench.report.rows import ResultRow, ResultTable
from bench.report.style import COLOURS, MARKERS

Line = Literal["-", "--", "-.", ":"]
LINES: tuple[Line, ...] = get_args(Line)
ROW_COLOURS = COLOURS[:7]  # grey is for guides
LEGEND_CHARACTERS = 100


def _captions(table: ResultTable, rows: Sequence[ResultRow]) -> tuple[list[str], int]:
    """With the number of columns that they fit in. A row's own labels travel with it."""
    texts = []
    for row in rows:
        own = [label for label in row.labels if label not in table.shared_labels]
        texts.append(textwrap.fill(table.caption(row) + f" ({'; '.join(own)})" * bool(own), 42))
    widest = max(len(line) for text in texts for line in text.splitlines() or [""])
    return texts, max(1, min(4, LEGEND_CHARACTERS // (widest + 7)))


def titled(table: ResultTable, height: float, legend: Sequence[ResultRow] = ()) -> Figure:
    """Higher by what a legend of these rows takes."""
    if legend:
        texts, columns = _captions(table, legend)
        height += 0.17 * (1 + sum(text.count("\n") + 1 for text in texts) // columns)
    figure = Figure(figsize=(7, height), layout="constrained")
    figure.suptitle(textwrap.fill(table.title, 95), fontsize=9)
    return figure


def row_style(table: ResultTable, row: ResultRow) -> tuple[str, str, Line]:
    lap, place = divmod(list(table.rows).index(row), len(ROW_COLOURS))
    return ROW_COLOURS[place], MARKERS[(place + lap) % len(MARKERS)], LINES[lap % len(LINES)]


def log_x(axes: Axes) -> None:
    """With plain numbers at 1, 3, 10, 30, ..."""
    axes.set_xscale("log")
    plain = FuncFormatter(lambda value, _: f"{value:g}")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_locator=NullLocator(), major_formatter=plain)


def add_legend(
    figure: Figure, table: ResultTable, rows: Sequence[ResultRow], markers: bool = False, front: bool = False
) -> None:
    styles, (texts, columns) = [row_style(table, row) for row in rows], _captions(table, rows)
    handles = [Line2D([], [], color=c, marker=m * markers, linestyle="" if markers else line) for c, m, line in styles]
    if front:
        handles.append(Line2D([], [], color=COLOURS[7], linestyle="--", marker="o", markerfacecolor="none"))
        texts.append("Pareto front of the means")
    figure.legend(handles, texts, loc="outside lower center", ncols=columns, frameon=False, fontsize=8)
