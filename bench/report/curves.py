"""Curves: the mean over seeds, in a band from the lowest seed to the highest."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from bench.report.canvas import add_legend, log_x, row_style, titled
from bench.report.pace import paces
from bench.report.rows import METRIC_NAMES, ResultRow, ResultTable
from bench.store.scores import ALARM_RATES

BAND = "mean and range of seeds"


def _band(
    axes: Axes, table: ResultTable, row: ResultRow, x: ArrayLike, seeds: Sequence[Sequence[float | None]]
) -> None:
    values, (colour, marker, line) = np.array(seeds, dtype=float), row_style(table, row)
    if not values.size:
        return
    few = values.shape[1] <= 5
    axes.plot(x, values.mean(0), color=colour, linestyle=line, linewidth=1.1, marker=marker * few, markersize=4)
    if len(values) > 1 and values.shape[1] == 1:
        axes.vlines(x, values.min(0), values.max(0), color=colour, alpha=0.4, linewidth=3)
    elif len(values) > 1:
        axes.fill_between(x, values.min(0), values.max(0), color=colour, alpha=0.13, linewidth=0)


def operating_curves(table: ResultTable) -> Figure | None:
    """On the test split at IoU 0.5: precision against recall, and recall against false alarms."""
    rows = [row for row in table.rows if any(score.precision_at_recall for score in row.scores)]
    if not rows:
        return None
    figure = titled(table, 3.3, legend=rows)
    left, right = figure.subplots(1, 2)
    for row in rows:
        _band(left, table, row, np.arange(101), [score.precision_at_recall for score in row.scores])
        _band(right, table, row, ALARM_RATES, [s.breakdown.recall_at_alarms for s in row.scores if s.breakdown])
    left.set(xlabel="Recall (%)", ylabel=f"Precision (%), {BAND}", xlim=(0, 100), ylim=(0, 101))
    right.set(xlabel="False alarms a frame", ylabel="Recall (%)", xscale="log", ylim=(0, 101))
    right.set_xlim(ALARM_RATES[0], ALARM_RATES[-1])
    right.xaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_locator=NullLocator())
    for axes in (left, right):
        axes.grid()
    add_legend(figure, table, rows)
    return figure


def learning_curves(table: ResultTable) -> Figure | None:
    """The training loss, which compares only rows with the same loss, and AP50 on validation."""
    rows = [row for row in table.rows if row.trainings]
    if not rows:
        return None
    figure = titled(table, 3.3, legend=rows)
    left, right = figure.subplots(1, 2, sharex=True)
    for row in rows:
        first, records = row.trainings[0], row.trainings
        stride = math.ceil(first.settings["recipe"]["epochs"] / len(first.losses))  # a long run keeps every n-th
        _band(left, table, row, 1 + stride * np.arange(len(first.losses)), [record.losses for record in records])
        _band(
            right, table, row, [v.epoch for v in first.validations], [[v.ap50 for v in r.validations] for r in records]
        )
    left.set(xlabel="Epoch", ylabel=f"Training loss, {BAND}")
    right.set(xlabel="Epoch", ylabel="Validation AP50 (%)")
    for axes in (left, right):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.grid()
    add_legend(figure, table, rows, markers=max(len(row.trainings[0].losses) for row in rows) == 1)
    return figure


def time_curves(table: ResultTable) -> Figure | None:
    """Accuracy on validation against the mean time of training until then."""
    curves = paces(table)
    if not curves:
        return None
    figure = titled(table, 3.3, legend=list(curves))
    hardware = next(iter(curves)).trainings[0].hardware
    for axes, metric in zip(figure.subplots(1, 2), ("ap50", "ap"), strict=True):
        for row, points in curves.items():
            seeds = [[getattr(v, metric) for v in record.validations] for record in row.trainings]
            _band(axes, table, row, [point.seconds / 60 for point in points], seeds)
        axes.set(xlabel=f"Minutes of training\n({hardware})", ylabel=f"Validation {METRIC_NAMES[metric]} (%)")
        axes.set_ylim(bottom=0)
        log_x(axes)
        axes.grid()
    add_legend(figure, table, list(curves), markers=max(map(len, curves.values())) == 1)
    return figure
