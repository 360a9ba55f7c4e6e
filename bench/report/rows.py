"""A lock file and its records -> the figures of each table. A missing figure is None."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bench.stats.verdicts import Gap, Seeds, compare, effects, judged
from bench.store.lock import (
    Lock,
    LockedCitation,
    LockedPublishedRow,
    LockedRow,
    LockedRuntime,
    LockedTable,
    RunKeys,
    Setting,
)
from bench.store.records import CostRecord, InferRecord, Record, ScoreRecord, SpeedRecord, Store, TrainRecord
from bench.suite.settings import Verdicts

MAIN_METRICS = ("precision", "recall", "ap50", "ap")
SMOKE = "Smoke test: two training steps on a few images. These figures say nothing of the models."
MARKS = {"imported": "imported", "pretrained backbone": "pretrained", "fine-tuned": "fine-tuned"}
METRIC_NAMES = {
    "precision": "P",
    "recall": "R",
    "ap50": "AP50",
    "ap": "AP50:95",
    "ap_small": "APs",
    "ap_medium": "APm",
    "ap_large": "APl",
    "ap50_ultralytics": "AP50 (Ultralytics)",
    "ap_ultralytics": "AP50:95 (Ultralytics)",
}


@dataclass(frozen=True)
class Spread:
    """One figure over seeds."""

    values: tuple[float, ...]

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.values) if self.values else None

    @property
    def sd(self) -> float | None:
        return statistics.stdev(self.values) if len(self.values) > 1 else None


@dataclass(frozen=True)
class ResultRun:
    keys: RunKeys
    train: TrainRecord | None
    infer: InferRecord | None
    score: ScoreRecord | None

    @property
    def failure(self) -> str | None:
        return None if self.score else self.keys.failure

    @property
    def status(self) -> str:
        return "done" if self.score else f"failed: {self.failure}" if self.failure else "not run"


@dataclass(frozen=True)
class OnRuntime:
    """A row's figures on another runtime."""

    speed: SpeedRecord | None = None
    scores: Sequence[ScoreRecord] = ()  # none, until it has every seed that the row has

    def metric(self, name: str) -> Spread:
        return Spread(tuple(Seeds(self.scores, 0).values(name)))


@dataclass(frozen=True, kw_only=True, eq=False)
class ResultRow:
    name: str
    factors: Sequence[str]
    setting: Setting
    runs: Sequence[ResultRun]
    cost: CostRecord | None
    speed: SpeedRecord | None
    runtimes: Mapping[str, OnRuntime]
    labels: Sequence[str]
    published: LockedPublishedRow | None
    published_costs: Mapping[str, CostRecord | None]  # by column

    @cached_property
    def scores(self) -> list[ScoreRecord]:
        return [run.score for run in self.runs if run.score]

    @cached_property
    def trainings(self) -> list[TrainRecord]:
        return [run.train for run in self.runs if run.train]

    @property
    def seeds(self) -> Seeds:
        return Seeds(self.scores, sum(run.failure is not None for run in self.runs))

    def metric(self, name: str) -> Spread:
        return Spread(tuple(self.seeds.values(name)))

    @property
    def marks(self) -> str:
        """What follows its name in tables and figures, unless we trained it from scratch."""
        marks = [mark for label, mark in MARKS.items() if label in self.labels]
        return f" ({', '.join(marks)})" * bool(marks)

    @property
    def tested_on(self) -> str | None:
        """The suite's name for the dataset of its test split."""
        return self.setting.test_on or self.setting.data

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


@dataclass(frozen=True, kw_only=True, eq=False)
class ResultTable:
    suite: str
    smoke: bool
    name: str
    factors: dict[str, str]
    rows: Sequence[ResultRow]
    citation: LockedCitation | None
    verdicts: Verdicts
    pictures: str | None
    note: str

    @property
    def mixes_data(self) -> bool:
        return len({(row.setting.data, row.setting.test_on) for row in self.rows}) > 1

    @property
    def runtimes(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.runtimes))

    def caption(self, row: ResultRow) -> str:
        """What tells a row from the others."""
        return f"{row.name} on {row.data}" if self.mixes_data else row.name

    @property
    def shared_labels(self) -> list[str]:
        """Of the rows that we trained. An imported row is marked by its name, and takes no label from the title."""
        rows = [row for row in self.rows if not row.setting.imported] or self.rows
        return [label for label in rows[0].labels if all(label in row.labels for row in rows)]

    def title_of(self, aspect: str = "") -> str:
        data = f" on {self.rows[0].data}" if self.rows[0].setting.dataset and not self.mixes_data else ""
        labels = f" ({'; '.join(self.shared_labels)})" * bool(self.shared_labels)
        return f"{self.suite}: {self.name}{data}{f', {aspect}' * bool(aspect)}{labels}"

    @property
    def title(self) -> str:
        return self.title_of()

    @property
    def cautions(self) -> list[str]:
        """What comes before any other note."""
        return [*[SMOKE] * self.smoke, *filter(None, [self.note])]

    @property
    def legend(self) -> str:
        return "; ".join(f"{name} = {change}" for name, change in self.factors.items())

    @property
    def judged_metrics(self) -> list[str]:
        """The suite's own first."""
        return list(dict.fromkeys([self.verdicts.metric, "ap50", "ap"]))

    def reference(self, row: ResultRow) -> ResultRow:
        """The first row that is tested on the same dataset."""
        return next(other for other in self.rows if other.tested_on == row.tested_on)

    def _margin(self, metric: str) -> float | None:
        return self.verdicts.margin if metric == self.verdicts.metric else None

    @cached_property
    def differences(self) -> dict[str, dict[ResultRow, Gap]]:
        """By metric, each row's from its reference. A metric's are one family for Holm's correction."""
        rows = [row for row in self.rows if self.reference(row) is not row]
        gaps = {m: [compare(row.seeds, self.reference(row).seeds, m) for row in rows] for m in self.judged_metrics}
        return {m: dict(zip(rows, judged(found, self._margin(m)), strict=True)) for m, found in gaps.items()}

    @cached_property
    def effects(self) -> dict[str, dict[tuple[str, ...], Gap]]:
        """By metric, an ablation's main effects with verdicts, and then its interactions without."""
        cells, mains = {frozenset(row.factors): row.seeds for row in self.rows}, [(name,) for name in self.factors]
        found = {metric: effects(cells, list(self.factors), metric) for metric in self.judged_metrics}
        for metric, gaps in found.items():
            gaps.update(zip(mains, judged([gaps[term] for term in mains], self._margin(metric)), strict=True))
        return found


def changes_text(setting: Setting) -> str:
    return ", ".join(f"{field}={value}" for field, value in setting.recipe_changes.items())


def result_tables(store: Store, lock: Lock) -> list[ResultTable]:
    return [result_table(store, table, lock.suite, lock.smoke, lock.verdicts) for table in lock.tables]


def result_table(store: Store | None, table: LockedTable, suite: str, smoke: bool, verdicts: Verdicts) -> ResultTable:
    """With no store, its names and labels alone."""
    return ResultTable(
        suite=suite,
        smoke=smoke,
        name=table.name,
        factors=table.factors,
        rows=[result_row(store, row, smoke) for row in table.rows],
        citation=table.citation,
        verdicts=verdicts,
        pictures=table.pictures,
        note=table.note,
    )


def result_row(store: Store | None, row: LockedRow, smoke: bool) -> ResultRow:
    def get[RecordT: Record](kind: type[RecordT], key: str | None) -> RecordT | None:
        return store.get(kind, key) if store else None

    def on_runtime(locked: LockedRuntime) -> OnRuntime:
        done = {run.keys.seed for run in runs if run.score}
        scores = [score for run in locked.runs if run.seed in done and (score := get(ScoreRecord, run.score))]
        return OnRuntime(get(SpeedRecord, locked.speed), scores if len(scores) == len(done) else ())

    runs = [
        ResultRun(r, get(TrainRecord, r.train), get(InferRecord, r.infer), get(ScoreRecord, r.score)) for r in row.runs
    ]
    figures = row.published.figures if row.published else {}
    return ResultRow(
        name=row.name,
        factors=row.factors,
        setting=row.setting,
        runs=runs,
        cost=get(CostRecord, row.cost),
        speed=get(SpeedRecord, row.speed),
        runtimes={name: on_runtime(locked) for name, locked in row.runtimes.items()},
        labels=_labels(row, smoke),
        published=row.published,
        published_costs={name: get(CostRecord, figure.cost) for name, figure in figures.items() if figure.cost},
    )


def _labels(row: LockedRow, smoke: bool) -> list[str]:
    setting, trained, transfer = row.setting, row.setting.dataset, row.setting.transfer
    labels = {
        "smoke": smoke,
        "measured": not (smoke or setting.imported),
        "imported": setting.imported,
        "generated data": (trained and trained.generated) or (transfer and transfer.dataset.generated),
        "leaking split": setting.leaks,
        "narrow model": row.narrow,
        "reduced recipe": setting.reduced,
        "changed recipe": setting.recipe_changes and not (setting.reduced or setting.own_recipe),
        "own recipe": setting.own_recipe,
        "pretrained backbone": setting.pretrained,
        "fine-tuned": setting.origin,
        "evaluate-only": setting.test_on,
    }
    return [label for label, applies in labels.items() if applies]
