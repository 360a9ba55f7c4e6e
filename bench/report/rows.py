"""A lock file and its records -> the figures of each table. A missing figure is None."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.store.lock import Lock, LockedCitation, LockedPublishedRow, LockedRow, Setting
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
    setting: Setting
    scores: Sequence[ScoreRecord]
    seeds_planned: int
    cost: CostRecord | None
    speed: SpeedRecord | None
    labels: Sequence[str]
    published: LockedPublishedRow | None
    published_costs: Mapping[str, CostRecord | None]  # by column

    def metric(self, name: str) -> Spread:
        values = (getattr(score.metrics, name) for score in self.scores)
        return Spread(tuple(value for value in values if value is not None))

    @property
    def data(self) -> str:
        """The folders that were really read, and never the names that the suite gives them."""
        setting = self.setting
        if setting.dataset is None:
            return f"{' to '.join(filter(None, [setting.data, setting.test_on]))} (not read)" if setting.data else ""
        return setting.dataset.name + (f", tested on {setting.transfer.dataset.name}" if setting.transfer else "")

    def identity(self) -> dict[str, Any]:
        """The CSV columns that say what the row ran on."""
        setting = self.setting
        return {
            "data": setting.data,
            "dataset": setting.dataset and setting.dataset.name,
            "tested_on": setting.transfer and setting.transfer.dataset.name,
            "labels": "; ".join(self.labels),
        }


@dataclass(frozen=True, kw_only=True)
class ResultTable:
    suite: str
    smoke: bool
    name: str
    factors: dict[str, str]
    rows: Sequence[ResultRow]
    citation: LockedCitation | None

    @property
    def mixes_data(self) -> bool:
        return len({(row.setting.data, row.setting.test_on) for row in self.rows}) > 1

    def caption(self, row: ResultRow) -> str:
        """What tells a row from the others."""
        return f"{row.name} on {row.data}" if self.mixes_data else row.name

    @property
    def title(self) -> str:
        data = f" on {self.rows[0].data}" if self.rows[0].setting.dataset and not self.mixes_data else ""
        shared = [label for label in self.rows[0].labels if all(label in row.labels for row in self.rows)]
        return f"{self.suite}: {self.name}{data} ({'; '.join(shared)})"

    @property
    def legend(self) -> str:
        return "; ".join(f"{name} = {change}" for name, change in self.factors.items())

    def records(self) -> list[dict[str, Any]]:
        """One flat mapping a row: the columns of the CSV file."""
        return [self._flat(row) for row in self.rows]

    def _flat(self, row: ResultRow) -> dict[str, Any]:
        cost, speed, setting = row.cost, row.speed, row.setting
        flat: dict[str, Any] = {"model": row.name, "seeds": len(row.scores)}
        flat |= {name: row.metric(name).mean for name in MAIN_METRICS}
        flat |= {"gflops": cost and cost.gflops, "params": cost and cost.params_fused, "fps": speed and speed.fps}
        flat |= {"input_size": setting.protocol["input_size"], "tiles": cost and cost.tiles}
        flat |= {f"factor_{factor}": int(factor in row.factors) for factor in self.factors}
        flat |= {f"{name}_sd": row.metric(name).sd for name in MAIN_METRICS}
        metrics = Metrics.names(any(other.setting.tested and other.setting.tested.is_visdrone for other in self.rows))
        flat |= {name: row.metric(name).mean for name in metrics if name not in MAIN_METRICS}
        flat["val_ap50"] = Spread(tuple(s.validation.ap50 for s in row.scores if s.validation.ap50 is not None)).mean
        flat |= {"gflops_thop": cost and cost.gflops_thop, "uncounted": cost and " ".join(cost.uncounted)}
        for name in ("forward_ms", "forward_p95_ms", "file_to_boxes_ms", "file_to_boxes_p95_ms"):
            flat[name] = speed and getattr(speed, name)
        return flat | {
            "params_unused": cost and sum(cost.unused.values()),
            "hardware": speed and str(speed.hardware),
            "frame": "{}x{}".format(*setting.frame),
            "recipe": setting.recipe,
            "recipe_changes": changes_text(setting),
            "seeds_planned": row.seeds_planned,
            **row.identity(),
        }


def changes_text(setting: Setting) -> str:
    return ", ".join(f"{field}={value}" for field, value in setting.recipe_changes.items())


def result_tables(store: Store, lock: Lock) -> list[ResultTable]:
    return [
        ResultTable(
            suite=lock.suite,
            smoke=lock.smoke,
            name=table.name,
            factors=table.factors,
            rows=[_row(store, row, lock.smoke) for row in table.rows],
            citation=table.citation,
        )
        for table in lock.tables
    ]


def _row(store: Store, row: LockedRow, smoke: bool) -> ResultRow:
    figures = row.published.figures if row.published else {}
    return ResultRow(
        name=row.name,
        factors=row.factors,
        setting=row.setting,
        scores=[record for run in row.runs if (record := store.get(ScoreRecord, run.score))],
        seeds_planned=len(row.runs),
        cost=store.get(CostRecord, row.cost),
        speed=store.get(SpeedRecord, row.speed),
        labels=_labels(row, smoke),
        published=row.published,
        published_costs={name: store.get(CostRecord, figure.cost) for name, figure in figures.items() if figure.cost},
    )


def _labels(row: LockedRow, smoke: bool) -> list[str]:
    setting, trained, transfer = row.setting, row.setting.dataset, row.setting.transfer
    labels = {
        "smoke": smoke,
        "measured": not smoke,
        "generated data": (trained and trained.generated) or (transfer and transfer.dataset.generated),
        "leaking split": setting.leaks,
        "narrow model": row.narrow,
        "reduced recipe": setting.reduced,
        "changed recipe": setting.recipe_changes and not (setting.reduced or setting.own_recipe),
        "own recipe": setting.own_recipe,
        "evaluate-only": setting.test_on,
    }
    return [label for label, applies in labels.items() if applies]
