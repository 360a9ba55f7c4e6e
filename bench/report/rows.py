"""A lock file and its records -> the figures and notes of each table. A missing figure is None."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bench.store.lock import Lock, LockedRow, LockedTable
from bench.store.records import CostRecord, Metrics, ScoreRecord, SpeedRecord, Store

MAIN_METRICS = ("precision", "recall", "ap50", "ap")


@dataclass(frozen=True)
class Spread:
    """One metric over seeds."""

    values: tuple[float, ...]

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.values) if self.values else None

    @property
    def sd(self) -> float | None:
        return statistics.stdev(self.values) if len(self.values) > 1 else None


@dataclass(frozen=True, kw_only=True)
class ResultRow:
    name: str
    factors: Sequence[str]
    scores: Sequence[ScoreRecord]
    seeds_planned: int
    cost: CostRecord | None
    speed: SpeedRecord | None
    labels: Sequence[str]

    def metric(self, name: str) -> Spread:
        values = (getattr(score.metrics, name) for score in self.scores)
        return Spread(tuple(value for value in values if value is not None))


@dataclass(frozen=True)
class ResultTable:
    lock: Lock
    name: str
    factors: dict[str, str]
    rows: Sequence[ResultRow]

    @property
    def title(self) -> str:
        data = f" on {self.lock.dataset.name}" if self.lock.dataset else ""
        shared = [label for label in self.rows[0].labels if all(label in row.labels for row in self.rows)]
        return f"{self.lock.suite}: {self.name}{data} ({'; '.join(shared)})"

    @property
    def legend(self) -> str:
        return "; ".join(f"{name} = {change}" for name, change in self.factors.items())

    def records(self) -> list[dict[str, Any]]:
        """One flat mapping a row: the columns of the CSV file."""
        return [self._flat(row) for row in self.rows]

    def _flat(self, row: ResultRow) -> dict[str, Any]:
        cost, speed, lock = row.cost, row.speed, self.lock
        flat: dict[str, Any] = {"model": row.name, "seeds": len(row.scores)}
        flat |= {name: row.metric(name).mean for name in MAIN_METRICS}
        flat |= {"gflops": cost and cost.gflops, "params": cost and cost.params_fused, "fps": speed and speed.fps}
        flat |= {"input_size": lock.protocol["input_size"], "tiles": cost and cost.tiles}
        flat |= {f"factor_{factor}": int(factor in row.factors) for factor in self.factors}
        flat |= {f"{name}_sd": row.metric(name).sd for name in MAIN_METRICS}
        flat |= {name: row.metric(name).mean for name in Metrics.model_fields if name not in MAIN_METRICS}
        flat["val_ap50"] = Spread(tuple(s.validation.ap50 for s in row.scores if s.validation.ap50 is not None)).mean
        flat |= {"gflops_thop": cost and cost.gflops_thop, "uncounted": cost and " ".join(cost.uncounted)}
        for name in ("forward_ms", "forward_p95_ms", "file_to_boxes_ms", "file_to_boxes_p95_ms"):
            flat[name] = speed and getattr(speed, name)
        return flat | {
            "hardware": speed and str(speed.hardware),
            "frame": "{}x{}".format(*lock.frame),
            "dataset": lock.dataset and lock.dataset.name,
            "recipe": lock.recipe,
            "seeds_planned": row.seeds_planned,
            "labels": "; ".join(row.labels),
        }

    def notes(self) -> list[str]:
        """What a reader needs to know about the figures, a sentence each."""
        lock, rows, notes = self.lock, self.rows, []
        if lock.smoke:
            notes.append("Smoke test: two training steps on a few images. These figures say nothing of the models.")
        if self.factors:
            notes.append(f"Changes to {rows[0].name}: {self.legend}.")
        if lock.dataset and any(row.scores for row in rows):
            changes = ", ".join(f"{field}={value}" for field, value in lock.recipe_changes.items())
            notes.append(f"Recipe {lock.recipe}{f' with {changes}' if changes else ''}, from scratch.")
            if not lock.smoke:
                notes.append(
                    f"Accuracy is in percent on {lock.dataset.images['test']} whole test frames by COCO's rules, with "
                    f"up to {lock.protocol['max_detections']} detections. "
                    "P and R are at the threshold with the best F1 on validation."
                )
            if any(len(row.scores) > 1 for row in rows):
                notes.append("Mean ± SD over seeds.")
            elif not lock.smoke:
                notes.append("With one seed, a gap between rows cannot be told from noise.")
        if lock.dataset and lock.dataset.shared_groups:
            notes.append(f"{lock.dataset.shared_groups} scenes are in more than one split, which inflates accuracy.")
        if cost := next((row.cost for row in rows if row.cost), None):
            inputs = f"{cost.tiles} tiles of" if lock.protocol["tiled"] else "stretched to"
            notes.append(
                f"GFLOPs (2 x multiply-adds, attention included) and FPS are for a {lock.frame[0]}x{lock.frame[1]} "
                f"frame, {inputs} {lock.protocol['input_size']} px, with the fused model at {lock.classes} "
                f"class{'es' * (lock.classes > 1)}."
            )
        if speed := next((row.speed for row in rows if row.speed), None):
            notes.append(f"FPS is of the forward pass, eager and in fp32, on {speed.hardware}.")
        notes += [
            f"Not counted for {r.name}: {', '.join(r.cost.uncounted)}." for r in rows if r.cost and r.cost.uncounted
        ]
        if any(not (row.scores and row.cost and row.speed) for row in rows):
            notes.append("A dash marks a figure that is not measured, or whose run failed.")
        return notes


def result_tables(store: Store, lock: Lock) -> list[ResultTable]:
    return [_table(store, lock, table) for table in lock.tables]


def _table(store: Store, lock: Lock, table: LockedTable) -> ResultTable:
    rows = [
        ResultRow(
            name=row.name,
            factors=row.factors,
            scores=[record for run in row.runs if (record := store.get(ScoreRecord, run.score))],
            seeds_planned=len(row.runs),
            cost=store.get(CostRecord, row.cost),
            speed=store.get(SpeedRecord, row.speed),
            labels=_labels(lock, row),
        )
        for row in table.rows
    ]
    return ResultTable(lock, table.name, table.factors, rows)


def _labels(lock: Lock, row: LockedRow) -> list[str]:
    labels = {
        "smoke": lock.smoke,
        "measured": not lock.smoke,
        "generated data": lock.dataset and lock.dataset.generated,
        "leaking split": lock.dataset and lock.dataset.shared_groups,
        "narrow model": row.narrow,
        "reduced recipe": lock.reduced,
        "changed recipe": lock.recipe_changes and not lock.reduced,
    }
    return [label for label, applies in labels.items() if applies]
