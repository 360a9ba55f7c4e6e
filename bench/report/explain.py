"""Where a row's figures come from, and how two rows compare."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from bench.errors import InputError, suggest
from bench.report.cells import interval_text
from bench.report.measured import flat_rows
from bench.report.notes import failures, leak
from bench.report.rows import METRIC_NAMES, ResultRow, ResultRun, ResultTable, result_tables
from bench.stats.verdicts import Gap, compare, judged
from bench.store.lock import read_lock
from bench.store.naming import plain_name
from bench.store.records import Store
from bench.suite.expand import suite_name
from bench.suite.settings import Judged

Place = tuple[ResultTable, ResultRow]


def stored_tables(out: str | Path, suite: str | Path, name: str | None = None) -> list[ResultTable]:
    """A suite's tables as it last ran, or the one of that name."""
    store = Store.at(out)
    tables = result_tables(store, read_lock(store, suite_name(suite)))
    chosen = [table for table in tables if name in (None, table.name)]
    if not chosen:
        raise InputError(f"{tables[0].suite}: has no table '{name}'. {suggest(name, [table.name for table in tables])}")
    return chosen


def find_row(tables: Sequence[ResultTable], name: str) -> Place:
    """By its name, its name `on` its dataset, or an ablation's factors as in `A+B`. Spaces and case do not matter."""
    places = [(table, row) for table in tables for row in table.rows]

    def spellings(table: ResultTable, row: ResultRow) -> list[str]:
        names = (table.caption(row), row.name, f"{row.name} on {row.tested_on}", "+".join(row.factors))
        return [plain_name(text) for text in names if text]

    found = [(table, row) for table, row in places if table.caption(row) == name]
    found = found or [place for place in places if plain_name(name) in spellings(*place)]
    if not found:
        captions = [table.caption(row) for table, row in places]
        raise InputError(f"{tables[0].suite}: has no row '{name}'. {suggest(name, captions)}")
    if len({tuple(run.keys.score for run in row.runs) for _, row in found}) > 1:
        choices = "; ".join(f"'{table.caption(row)}' in {table.name}" for table, row in found)
        raise InputError(f"{tables[0].suite}: '{name}' could be {choices}. Give the whole name, or the table.")
    return found[0]


def comparison(tables: Sequence[ResultTable], first: str, second: str, metric: str | None) -> dict[str, Any]:
    """`first` minus `second`. It is a family of one, so there is no correction."""
    if metric not in (None, *get_args(Judged)):
        raise InputError(f"--metric: '{metric}' has no interval. {suggest(metric, get_args(Judged))}")
    places, verdicts = [find_row(tables, name) for name in (first, second)], tables[0].verdicts
    (names, rows), metric = (
        zip(*((table.caption(row), row) for table, row in places), strict=True),
        metric or verdicts.metric,
    )
    margin = verdicts.margin if metric == verdicts.metric else None
    (gap,) = judged([compare(rows[0].seeds, rows[1].seeds, metric)], margin)
    if gap.value is None:
        raise InputError(f"{names[0]} and {names[1]} cannot be compared: {METRIC_NAMES[metric]} is {gap.reason}.")
    labels = list(dict.fromkeys(label for row in rows for label in row.labels))
    low, high = gap.estimate.interval if gap.estimate else (None, None)
    return {
        "a": names[0],
        "b": names[1],
        "metric": metric,
        "difference": gap.value,
        "low": low,
        "high": high,
        "p": gap.p_holm,
        "verdict": gap.verdict,
        "no_verdict": gap.reason or None,
        "seeds": [len(row.scores) for row in rows],
        "labels": labels,
        "sentence": f"{_sentence(names, metric, gap, margin)} ({'; '.join(labels)}).",
    }


def _sentence(names: Sequence[str], metric: str, gap: Gap, margin: float | None) -> str:
    figure = f"{gap.value:+z.1f} {METRIC_NAMES[metric]}"
    if gap.verdict is None:
        return f"{names[0]} minus {names[1]} is {figure}, with no verdict: {gap.reason}"
    claims = {
        "better": "{} is better than {}",
        "worse": "{} is worse than {}",
        "equivalent": f"{{}} is equivalent to {{}} within {margin or 0:g} points",
        "inconclusive": "{} against {} is inconclusive",
    }
    return f"{claims[gap.verdict].format(*names)}: {figure}, with a 95% interval of {interval_text(gap)}"


def run_facts(run: ResultRun) -> dict[str, Any]:
    train, score, keys = run.train, run.score, run.keys.model_dump(include={"train", "infer", "score"})
    return {
        "seed": run.keys.seed,
        "status": run.status,
        "ap50": score and score.metrics.ap50,
        "ap": score and score.metrics.ap,
        "val_ap50": score and score.validation and score.validation.ap50,
        "threshold": score and score.threshold,
        "best_epoch": train and train.best_epoch,
        "train_seconds": train and train.seconds,
        "hardware": train and str(train.hardware),
        "bit_exact": train and train.bit_exact,
        "weights_sha256": run.infer and run.infer.weights_sha256,
        "records": {stage: f"results/{stage}/{key}.json" for stage, key in keys.items() if key},
    }


def explanation(table: ResultTable, row: ResultRow) -> dict[str, Any]:
    """What `bench explain --json` prints."""
    settings = row.trainings[0].settings if row.trainings else {}
    records = {"cost": row.cost, "speed": row.speed} | {
        f"speed on {name}": on.speed for name, on in row.runtimes.items()
    }
    return {
        "suite": table.suite,
        "table": table.name,
        "row": table.caption(row),
        "labels": list(row.labels),
        "warnings": list(filter(None, [leak(row), failures(row)])),
        "figures": flat_rows(table)[list(table.rows).index(row)],
        "dataset": row.setting.dataset and row.setting.dataset.model_dump(),
        "data_digests": settings.get("data"),
        "model": settings.get("model") or (row.cost and row.cost.settings.get("model")),
        "recipe": settings.get("recipe"),
        "protocol": row.setting.protocol,
        "runs": list(map(run_facts, row.runs)),
        "records": {stage: record and f"results/{stage}/{record.key}.json" for stage, record in records.items()},
        "versions": next((record.versions for record in (*row.trainings, *records.values()) if record), None),
    }
