"""A suite's records -> the figures that the gate looks at, with the margins that a baseline would give them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.errors import InputError
from bench.gate.baseline import STAGES, Entry, Figure, Name
from bench.report.rows import ResultRow, Spread, result_row
from bench.store.keys import digest
from bench.store.lock import Lock
from bench.store.records import Store

SEED_ERRORS = 3  # standard errors of the difference between two means of seeds
MIN_POINTS, ONE_SEED_POINTS = 0.5, 3.0
MIN_LOSS_SHARE, TIME_SHARE = 0.1, 0.5


@dataclass
class Observed:
    """One row, as it is today."""

    table: str
    row: str
    values: dict[Name, Spread] = field(default_factory=dict)
    settings: dict[str, dict[str, str]] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # why a stage has no figures
    timed_on: str | None = None
    imported: bool = False  # it has accuracy alone


def observe(store: Store, lock: Lock, stale: Mapping[tuple[str, str], Mapping[str, str]]) -> list[Observed]:
    """`stale` gives, by table and row, the stages whose records are not of today's suite, each with its reason."""
    found = []
    for table in lock.tables:
        for locked in table.rows:
            observed = Observed(table.name, locked.full_name, imported=locked.setting.imported)
            try:
                _fill(observed, result_row(store, locked, lock.smoke))
            except InputError as error:  # such as a figure that is not finite
                observed.faults.update(
                    dict.fromkeys(STAGES.values(), f"unreadable: {str(error).replace(str(store.root), '.')}")
                )
            observed.faults.update(stale.get((observed.table, observed.row), {}))
            found.append(observed)
    return found


def _fill(observed: Observed, row: ResultRow) -> None:
    values, settings, setting = observed.values, observed.settings, row.setting
    if setting.imported:
        return _fill_imported(observed, row)
    inputs = {"protocol": digest(setting.protocol), "frame": "{}x{}".format(*setting.frame)}
    if row.cost:
        values |= {"params": Spread((row.cost.params_fused,)), "gflops": Spread((row.cost.gflops,))}
    else:
        observed.faults["cost"] = "missing: it has no cost record"
    if row.speed and row.speed.yardstick_ms:
        values["time_ratio"] = Spread((row.speed.forward_ms / row.speed.yardstick_ms,))
        observed.timed_on = str(row.speed.hardware)
        settings["speed"] = inputs | {"device": row.speed.hardware.device}
    else:
        observed.faults["speed"] = f"missing: it has no speed record{' with a yardstick' * bool(row.speed)}"
    lacking = [run for run in row.runs if not (run.train and run.infer and run.score)]
    if lacking or not row.runs:
        causes = (f"seed {run.keys.seed} {run.status if run.failure else 'lacks a record'}" for run in lacking)
        observed.faults["score"] = f"missing: {'; '.join(causes) or 'it has no run'}"
        return
    values |= {"ap50": row.metric("ap50"), "ap": row.metric("ap")}
    values["loss"] = Spread(tuple(record.losses[-1] for record in row.trainings))
    trained = row.trainings[0].settings
    # Not the images' bytes nor the precision, which may differ between machines.
    settings["score"] = {
        "model": digest(_without_code(trained["model"])),
        "recipe": digest(trained["recipe"] | {"precision": None}),
        "protocol": inputs["protocol"],
        "labels": digest([trained["data"]["train"]["labels"], row.scores[0].settings["labels"]]),
        "seeds": str(len(row.runs)),
    }


def _without_code(model: Mapping[str, Any]) -> dict[str, Any]:
    """A change to a user's module is what the gate is there to judge, as a change to ours is."""
    return {
        slot: part | {"code": None} if isinstance(part, dict) and "code" in part else part
        for slot, part in model.items()
    }


def _fill_imported(observed: Observed, row: ResultRow) -> None:
    if not row.scores or len(row.scores) < len(row.runs):
        observed.faults["score"] = "missing: its results files are not scored"
        return
    observed.values |= {"ap50": row.metric("ap50"), "ap": row.metric("ap")}
    observed.settings["score"] = {"labels": digest(row.scores[0].settings["labels"]), "seeds": str(len(row.runs))}


def entry_of(observed: Observed, table: Sequence[Observed]) -> Entry:
    """As a baseline keeps it. `table` is the rows whose seeds show the spread of accuracy."""
    figures = {}
    for name, spread in observed.values.items():
        value, margin = spread.values[0] if len(spread.values) == 1 else spread.mean, 0.0
        if value is None:
            continue
        if name in ("ap50", "ap"):
            pooled = _noise([other.values[name] for other in table if name in other.values], len(spread.values))
            margin = ONE_SEED_POINTS if pooled is None else max(MIN_POINTS, pooled)
        elif name == "loss":
            margin = max(MIN_LOSS_SHARE * abs(value), _noise([spread], len(spread.values)) or 0)
        elif name == "time_ratio":
            margin = TIME_SHARE * value
        figures[name] = Figure(value=value, margin=round(margin, 4))
    return Entry(
        table=observed.table, row=observed.row, settings=observed.settings, timed_on=observed.timed_on, figures=figures
    )


def _noise(spreads: Sequence[Spread], seeds: int) -> float | None:
    variances = [spread.sd**2 for spread in spreads if spread.sd is not None]
    return SEED_ERRORS * math.sqrt(2 / seeds * sum(variances) / len(variances)) if variances else None
