"""The figures that set rows against each other: an ablation's bars, the forest of gaps, and accuracy against cost."""

import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report.canvas import add_legend, log_x, row_style, titled
from bench.report.cells import gap_text
from bench.report.effects import INTERACTIONS_AS_NOISE, assumes_no_interactions, term_name
from bench.report.rows import METRIC_NAMES, ResultRow, ResultTable
from bench.report.style import COLOURS

MAX_EFFECTS = 31  # all those of five factors
VERDICT_STYLES = {"better": (COLOURS[1], "^"), "worse": (COLOURS[4], "v"), "equivalent": (COLOURS[3], "s")}


def ablation_chart(table: ResultTable) -> Figure | None:
    """Each row's mean as a bar from zero, with a dot for each seed where there are several."""
    if not table.factors or not any(row.scores for row in table.rows):
        return None
    figure = titled(table, 1.3 + 0.28 * len(table.rows))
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
    panels[0].set_yticks(range(len(table.rows)), [textwrap.fill(row.name + row.marks, 36) for row in table.rows])
    panels[0].invert_yaxis()
    figure.supxlabel(textwrap.fill(table.legend, 100), fontsize=8)
    return figure


def forest(table: ResultTable) -> Figure | None:
    """An ablation's effects, or else each row's difference from its reference."""
    metric, name = table.verdicts.metric, METRIC_NAMES[table.verdicts.metric]
    gaps = [(term_name(table, term), gap) for term, gap in table.effects[metric].items()][:MAX_EFFECTS]
    label = f"Effect on {name}"
    if not table.factors:
        gaps = [(table.caption(row) + row.marks, gap) for row, gap in table.differences[metric].items()]
        label = f"{name} minus that of {'the reference' if table.mixes_data else table.rows[0].name}"
    if not any(gap.estimate for _, gap in gaps):
        return None
    figure = titled(table, 1.3 + 0.3 * len(gaps))
    axes = figure.subplots()
    if margin := table.verdicts.margin:
        axes.axvspan(-margin, margin, color=COLOURS[3], alpha=0.12, linewidth=0)
    axes.axvline(0, color=COLOURS[7], linewidth=0.8)
    for place, (_, gap) in enumerate(gaps):
        colour, marker = VERDICT_STYLES.get(gap.verdict or "", (COLOURS[0 if gap.verdict else 7], "o"))
        axes.plot(gap.estimate.interval if gap.estimate else (), [place] * 2 * bool(gap.estimate), color=colour)
        axes.plot([] if gap.value is None else [gap.value], [place] * (gap.value is not None), marker, color=colour)
    axes.set_yticks(range(len(gaps)), [textwrap.fill(text, 32) for text, _ in gaps])
    axes.set(ylim=(len(gaps) - 0.5, -0.5), xlabel=textwrap.fill(f"{label}, in points, with 95% intervals", 70))
    figures = axes.secondary_yaxis("right")
    figures.set_yticks(range(len(gaps)), [f"{gap_text(gap)}  {gap.verdict or ''}" for _, gap in gaps], fontsize=8)
    figures.spines["right"].set_visible(False)
    figures.tick_params(length=0)
    if assumes_no_interactions(table):
        figure.supxlabel(INTERACTIONS_AS_NOISE, fontsize=7)
    return figure


def pareto_front(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The (cost, accuracy) points that no other matches in one and beats in the other, cheapest first."""
    front: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: (point[0], -point[1])):
        if not front or point[1] > front[-1][1]:
            front.append(point)
    return front


def trade_offs(table: ResultTable) -> Figure | None:
    """AP50, with its SD over seeds, against a frame's median forward time and against its GFLOPs."""
    rows = [row for row in table.rows if row.scores]
    hardware = next((row.speed.hardware for row in rows if row.speed), None)
    costs = {
        f"Forward pass, ms a frame\n({hardware})": {row: row.speed.forward_ms for row in rows if row.speed},
        "GFLOPs a frame": {row: row.cost.gflops for row in rows if row.cost},
    }
    costs = {label: values for label, values in costs.items() if values}
    if not costs:
        return None
    figure = titled(table, 3.3, legend=rows)
    panels = figure.subplots(1, len(costs), sharey=True, squeeze=False)[0]
    for axes, (label, values) in zip(panels, costs.items(), strict=True):
        _trade_off(axes, table, values)
        axes.set_xlabel(label)
    panels[0].set_ylabel("AP50 (%), mean ± SD")
    add_legend(figure, table, rows, markers=True, front=True)
    return figure


def _trade_off(axes: Axes, table: ResultTable, costs: dict[ResultRow, float]) -> None:
    points: dict[str | None, list[tuple[float, float]]] = {}
    for row, cost in costs.items():
        spread, (colour, marker, _) = row.metric("ap50"), row_style(table, row)
        axes.errorbar(cost, spread.mean or 0, spread.sd, color=colour, marker=marker, capsize=2, linewidth=0.9)
        points.setdefault(row.tested_on, []).append((cost, spread.mean or 0))
    for front in map(pareto_front, points.values()):  # one for each test set
        axes.step(*zip(*front, strict=True), where="post", color=COLOURS[7], linestyle="--", linewidth=0.9, zorder=1)
        axes.plot(*zip(*front, strict=True), "o", markersize=12, markerfacecolor="none", color=COLOURS[7], zorder=1)
    if max(costs.values()) > 10 * min(costs.values()):
        log_x(axes)
    axes.margins(0.12)
    axes.grid()
