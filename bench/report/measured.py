"""A table of our own figures."""

from typing import Any

from bench.report.cells import (
    gap_columns,
    gap_text,
    gflops_text,
    name_headings,
    names_of,
    seeds_text,
    spread_text,
    verdict_text,
)
from bench.report.formats import GAP, TICK, Sheet
from bench.report.notes import notes
from bench.report.rows import MAIN_METRICS, METRIC_NAMES, OnRuntime, ResultRow, ResultTable, Spread, changes_text
from bench.stats.verdicts import Gap
from bench.store.records import Latency
from bench.store.scores import Metrics


def measured_sheet(table: ResultTable) -> Sheet:
    metric, names = table.verdicts.metric, name_headings(table)
    gaps = table.differences[metric] if any(gap.value is not None for gap in table.differences[metric].values()) else {}
    accuracy = ["Seeds", *(METRIC_NAMES[name] for name in MAIN_METRICS)]
    judgement = [f"Δ {METRIC_NAMES[metric]}", "Verdict"] * bool(gaps)
    first = len(names) + len(table.factors) + len(accuracy)
    wins = [line for line, row in enumerate(table.rows) if row in gaps and gaps[row].verdict == "better"]
    others = [f"{figure} ({name})" for name in table.runtimes for figure in ("FPS", METRIC_NAMES[metric])]
    return Sheet(
        label=f"{table.suite}-{table.name}",
        title=table.title,
        headings=[*names, *table.factors, *accuracy, *judgement, "GFLOPs", "Params", "FPS", *others],
        alignment="l" * len(names)
        + "c" * len(table.factors)
        + "r" * len(accuracy)
        + "rl" * bool(gaps)
        + "r" * (3 + len(others)),
        groups=[[_line(table, row, gaps) for row in table.rows]],
        # Never on the highest figure as such: only the gap to the reference has been tested.
        bold=frozenset((line, column) for line in wins for column in (first, first + 1)),
        notes=notes(table),
        records=flat_rows(table),
    )


def _line(table: ResultTable, row: ResultRow, gaps: dict[ResultRow, Gap]) -> list[str]:
    return [
        *names_of(table, row),
        *(TICK if factor in row.factors else "" for factor in table.factors),
        seeds_text(row),
        *(spread_text(row.metric(name)) for name in MAIN_METRICS),
        *([gap_text(gaps[row]), verdict_text(gaps[row])] if row in gaps else ["", "reference"] * bool(gaps)),
        gflops_text(row.cost.gflops) if row.cost else GAP,
        f"{row.cost.params_fused:,}" if row.cost else GAP,
        _fps_text(row.speed),
        *(
            cell
            for on in _on_runtimes(table, row).values()
            for cell in (_fps_text(on.speed), spread_text(on.metric(table.verdicts.metric)))
        ),
    ]


def _fps_text(speed: Latency | None) -> str:
    return f"{speed.fps:.1f}" if speed else GAP


def _on_runtimes(table: ResultTable, row: ResultRow) -> dict[str, OnRuntime]:
    return {name: row.runtimes.get(name, OnRuntime()) for name in table.runtimes}


def flat_rows(table: ResultTable) -> list[dict[str, Any]]:
    """The columns of the CSV file."""
    metrics = Metrics.names(any(row.setting.tested and row.setting.tested.is_visdrone for row in table.rows))
    return [_flat(table, row, metrics) for row in table.rows]


def _flat(table: ResultTable, row: ResultRow, metrics: list[str]) -> dict[str, Any]:
    cost, speed, setting = row.cost, row.speed, row.setting
    flat: dict[str, Any] = {"model": row.name, "seeds": len(row.scores)}
    flat |= {name: row.metric(name).mean for name in MAIN_METRICS}
    flat |= {"gflops": cost and cost.gflops, "params": cost and cost.params_fused, "fps": speed and speed.fps}
    flat |= {"input_size": setting.protocol.get("input_size"), "tiles": cost and cost.tiles}
    flat |= {f"factor_{factor}": int(factor in row.factors) for factor in table.factors}
    flat |= {f"{name}_sd": row.metric(name).sd for name in MAIN_METRICS}
    gap = table.differences[table.verdicts.metric].get(row)
    flat |= {"reference": gap and table.caption(table.reference(row)), "verdict": gap and gap.verdict}
    flat["no_verdict"] = (gap and gap.reason) or None
    for metric, gaps in table.differences.items():
        flat |= gap_columns(metric, gaps.get(row))
    flat |= {name: row.metric(name).mean for name in metrics if name not in MAIN_METRICS}
    validations = [score.validation for score in row.scores if score.validation]
    flat["val_ap50"] = Spread(tuple(each.ap50 for each in validations if each.ap50 is not None)).mean
    flat |= {"gflops_thop": cost and cost.gflops_thop, "uncounted": cost and " ".join(cost.uncounted)}
    for name in ("forward_ms", "forward_p95_ms", "file_to_boxes_ms", "file_to_boxes_p95_ms"):
        flat[name] = speed and getattr(speed, name)
    flat |= {
        "params_unused": cost and sum(cost.unused.values()),
        "hardware": speed and str(speed.hardware),
        "frame": "{}x{}".format(*setting.frame),
        "recipe": setting.recipe,
        "recipe_changes": changes_text(setting),
        "seeds_planned": len(row.runs),
        "seeds_failed": row.seeds.failed,
        **row.identity(),
        "fps_low": speed and speed.fps_low,
        "fps_high": speed and speed.fps_high,
    }
    for runtime, on in _on_runtimes(table, row).items():
        figures = {name: on.speed and getattr(on.speed, name) for name in ("fps", "file_to_boxes_ms")}
        figures |= {name: on.metric(name).mean for name in table.judged_metrics}
        flat |= {f"{name}_{runtime.replace('-', '_')}": value for name, value in figures.items()}
    return flat
