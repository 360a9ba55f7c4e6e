"""A suite, its data and this machine -> the runs and probes that its tables need, and its lock file."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from bench.data.dataset import SPLITS, Dataset
from bench.errors import InputError, suggest
from bench.execute.jobs import Probe, Run
from bench.execute.machine import Machine
from bench.execute.source import facts, open_dataset
from bench.store.keys import Stage
from bench.store.lock import Lock, LockedRow, LockedTable, RunKeys, find_lock
from bench.store.records import ScoreRecord, Store
from bench.suite.catalogue import catalogue
from bench.suite.expand import Row, Suite
from bench.suite.settings import Recipe

STAGES: tuple[Stage, ...] = get_args(Stage)
SMOKE_RECIPE = {"epochs": 1, "steps_per_epoch": 2, "batch_size": 2}
SMOKE_FRAMES = 4
NOMINAL_IMAGES = 2000  # to compare the lengths of two recipes without data


@dataclass(frozen=True, kw_only=True)
class Plan:
    store: Store
    machine: Machine
    stages: Collection[Stage]
    runs: Sequence[Run]  # of the chosen tables, seed by seed, each once
    probes: Sequence[Probe]
    jobs: int | None
    lock: Lock
    previous: Lock | None

    def todo(self, run: Run) -> list[Stage]:
        return [stage for stage in run.missing() if stage in self.stages]

    def to_probe(self, stage: Stage) -> list[Probe]:
        """The probes that lack their `cost` or `speed` record."""
        return [probe for probe in self.probes if stage in self.stages and not self.store.has(getattr(probe, stage))]

    def slots(self, runs: Sequence[Run]) -> int:
        """How many of `runs` go side by side."""
        memory_gb = max((1.5 + run.rough.memory_gb * run.recipe.batch_megapixels for run in runs), default=1)
        return 1 if self.lock.smoke else max(1, min(len(runs), self.jobs or self.machine.capacity(memory_gb)))


def make_plan(
    suite: Suite,
    store: Store,
    machine: Machine,
    *,
    data: Path | None = None,
    tables: str | Collection[str] = (),
    only: str | Collection[str] = (),
    jobs: int | None = None,
    smoke: bool = False,
) -> Plan:
    """`tables` and `only` are names, in a collection or joined by commas; none means all."""
    tables, only = _names(tables), _names(only)
    for option, given, known in (("--only", only, STAGES), ("--table", tables, [t.name for t in suite.tables])):
        for name in set(given) - set(known):
            raise InputError(f"{option}: there is no '{name}'. {suggest(name, known)}")
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs: must be 1 or more, not {jobs}.")
    stages = [stage for stage in STAGES if not only or stage in only]
    dataset = open_dataset(suite, data, store, required=bool({"train", "infer", "score"} & set(stages)))
    previous = find_lock(store, suite.name)
    # A smoke test never takes the place of real results.
    name = f"{suite.name}-smoke" if smoke and previous and _has_results(previous, store) else suite.name
    header = _header(suite, name, dataset, None if smoke else previous, smoke)
    mark = uuid.uuid4().hex if smoke else None
    recipe = _settled(suite.recipe, machine, smoke)
    if dataset and smoke:
        dataset = dataset.sample(SMOKE_FRAMES)
    trainable = dataset if dataset and set(SPLITS) <= dataset.splits.keys() else None
    runs: dict[str, Run] = {}
    probes: dict[str, Probe] = {}

    def locked(row: Row, chosen: bool) -> LockedRow:
        model, named = row.model | {"num_classes": header.classes}, catalogue().models[row.base]
        probe = Probe(
            name=row.name,
            model=model,
            protocol=suite.protocol,
            frame=header.frame,
            hardware=machine.whole.hardware,
            smoke=mark,
        )
        own = [
            Run(
                row=row.name,
                model=model,
                rough=named.rough,
                recipe=recipe,
                protocol=suite.protocol,
                seed=seed,
                dataset=trainable,
                store=store,
                work=store.work / f"smoke-{mark}" if smoke else store.work,
                smoke=mark,
            )
            for seed in range(1 if smoke else suite.seeds)
            if trainable
        ]
        if chosen:
            probes.setdefault(probe.speed.key, probe)
            for run in own:
                runs.setdefault(run.score.key, run)
        keys = [RunKeys(seed=r.seed, train=r.train.key, infer=r.infer.key, score=r.score.key) for r in own]
        if dataset is None and header.dataset and previous:
            keys = next((old.runs for t in previous.tables for old in t.rows if old.cost == probe.cost.key), [])
        return LockedRow(
            name=row.name,
            factors=list(row.factors),
            narrow=named.narrow,
            cost=probe.cost.key,
            speed=probe.speed.key,
            runs=keys,
        )

    locked_tables = [
        LockedTable(
            name=t.name, factors=dict(t.factors), rows=[locked(r, not tables or t.name in tables) for r in t.rows]
        )
        for t in suite.tables
    ]
    for run in runs.values():
        missing = run.missing()
        if missing and missing[0] not in stages and set(missing) & set(stages):
            raise InputError(f"--only: {run.name} first needs its {missing[0]} stage. Add it, or leave --only out.")
    return Plan(
        store=store,
        machine=machine,
        stages=stages,
        runs=sorted(runs.values(), key=lambda run: run.seed),
        probes=list(probes.values()),
        jobs=jobs,
        lock=header.model_copy(update={"tables": locked_tables}),
        previous=previous,
    )


def _names(given: str | Collection[str]) -> list[str]:
    return (given if isinstance(given, str) else ",".join(given)).replace(",", " ").split()


def _has_results(lock: Lock, store: Store) -> bool:
    keys = [run.score for table in lock.tables for row in table.rows for run in row.runs]
    return not lock.smoke and any(store.get(ScoreRecord, key) for key in keys)


def _settled(recipe: Recipe, machine: Machine, smoke: bool) -> Recipe:
    precision = ("bf16" if machine.has_bf16 else "fp32") if recipe.precision == "auto" else recipe.precision
    return recipe.model_copy(update={"precision": precision, **(SMOKE_RECIPE if smoke else {})})


def _header(suite: Suite, name: str, dataset: Dataset | None, previous: Lock | None, smoke: bool) -> Lock:
    """The lock without its tables."""
    named = suite.named_recipe.model_dump()
    changes = {field: value for field, value in suite.recipe.model_dump().items() if value != named[field]}
    protocol = suite.protocol.model_dump()
    if dataset is None and previous and previous.dataset and not previous.smoke:
        # Timing a trained suite on a machine without its data keeps the accuracy columns.
        same = (previous.recipe, previous.recipe_changes, previous.protocol) == (suite.recipe_name, changes, protocol)
        if same and suite.frame in (None, previous.frame):
            return previous
    frame = suite.frame or (dataset.usual_frame if dataset else suite.data.frame)
    if frame is None:
        if suite.protocol.tiled:
            raise InputError(f"{suite.file}: without its data, tiles need a frame size. Add `frame: 1920x1080`.")
        frame = (suite.protocol.input_size, suite.protocol.input_size)
    images = len(dataset.splits["train"]) if dataset and "train" in dataset.splits else NOMINAL_IMAGES
    return Lock(
        suite=name,
        smoke=smoke,
        dataset=facts(dataset) if dataset else None,
        recipe=suite.recipe_name,
        recipe_changes=changes,
        reduced=suite.recipe.megapixels(images) < suite.named_recipe.megapixels(images),
        protocol=protocol,
        classes=len(dataset.classes) if dataset else suite.data.classes,
        frame=frame,
        tables=[],
    )
