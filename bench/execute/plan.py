"""A suite, its data and this machine -> the jobs that its tables need, and its lock file."""

import uuid
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import get_args

from bench.errors import InputError, suggest
from bench.execute.division import Division
from bench.execute.importing import ImportedRun, ImportedWork
from bench.execute.jobs import Count, Pictures, Rehearsal, Run, Timing
from bench.execute.locking import Occasion, RowWork
from bench.execute.machine import Machine
from bench.execute.source import given_folders, open_sources
from bench.execute.tables import table_work
from bench.store.keys import Stage
from bench.store.lock import Lock, find_lock
from bench.store.records import Store
from bench.suite.choices import split_names
from bench.suite.expand import Suite
from bench.suite.runtimes import PLAIN
from bench.suite.settings import Protocol

PICTURES = "pictures"
STAGES: tuple[str, ...] = (*get_args(Stage), PICTURES)
SMOKE_FRAMES = 4


@dataclass(frozen=True, kw_only=True)
class Plan:
    store: Store
    machine: Machine
    stages: Collection[str]
    runs: Sequence[Run]  # of the chosen tables, seed by seed, each once
    imports: Sequence[ImportedRun]
    counts: Sequence[Count]
    timings: Sequence[Timing]
    pictures: Sequence[Pictures]
    jobs: int | None
    lock: Lock
    previous: Lock | None  # the suite's last lock, unless it or this is of a smoke test
    lists: Mapping[str, Mapping[str, str]]  # of the splits that were made

    @cached_property
    def _trainers(self) -> dict[str, Run]:
        return _first_of_each((run.train.key, run) for run in self.runs if "train" in run.missing())

    def todo(self, run: Run) -> list[Stage]:
        trains = self._trainers.get(run.train.key) is run
        return [stage for stage in run.todo(self.stages) if trains or stage != "train"]

    def to_rehearse(self) -> list[Rehearsal]:
        """Every model with work to do, but for those of ours that are built anyway, or have been, to be counted."""
        built = [count.model for count in self.counts if "cost" in self.stages or self.store.has(count.cost)]
        training = [run.rehearsal("train" in self.todo(run)) for run in self.pending if self.todo(run) != ["score"]]
        probed = [(c.name, c.model, c.size[0]) for c in self.to_count()]
        probed += [(timing.name, timing.model, timing.protocol.input_size) for timing in self.to_time()]
        others = [
            Rehearsal(name=name, model=model, protocol=Protocol(input_size=side))
            for name, model, side in probed
            if model.is_foreign and not any(model == job.model for job in training)
        ]
        jobs = [job for job in (*training, *others) if job.model.is_foreign or job.start or job.model not in built]
        return list(_first_of_each((job.key, job) for job in jobs).values())

    def to_import(self) -> list[ImportedRun]:
        return [run for run in self.imports if "score" in self.stages and not self.store.has(run.score)]

    def to_count(self) -> list[Count]:
        return [count for count in self.counts if "cost" in self.stages and not self.store.has(count.cost)]

    def to_time(self) -> list[Timing]:
        return [timing for timing in self.timings if "speed" in self.stages and not self.store.has(timing.speed)]

    def to_draw(self) -> list[Pictures]:
        return [
            job for job in self.pictures if PICTURES in self.stages and not job.folder.exists() and job.can_be_drawn
        ]

    @cached_property
    def pending(self) -> list[Run]:
        return [run for run in self.runs if self.todo(run)]

    @property
    def memory_gb(self) -> float:
        """Roughly, of the largest run on a CPU."""
        return max((1.5 + run.rough.memory_gb * run.recipe.batch_megapixels for run in self.pending), default=1)

    @cached_property
    def slots(self) -> int:
        """How many runs go side by side."""
        if self.lock.smoke:
            return 1
        usual = max(1, min(len(self.pending), self.jobs or self.machine.capacity(self.memory_gb)))
        return self.division.slots_before() or usual

    @property
    def division(self) -> Division:
        keys = [run.train.key for run in self.pending]
        return Division(self.store.work / "launches" / f"{self.lock.suite}.json", self.machine, self.jobs, keys)


def make_plan(
    suite: Suite,
    store: Store,
    machine: Machine,
    *,
    data: Iterable[str | Path] = (),
    tables: str | Collection[str] = (),
    only: str | Collection[str] = (),
    jobs: int | None = None,
    smoke: bool = False,
    starts_in: Store | None = None,
    announce: Callable[[str], None] = lambda line: None,
) -> Plan:
    """`data` is the values of `--data`. `tables` and `only` are names, apart or joined by commas; none means all."""
    tables, only = split_names(tables), split_names(only)
    for option, given, known in (("--only", only, STAGES), ("--table", tables, [t.name for t in suite.tables])):
        for name in set(given) - set(known):
            raise InputError(f"{option}: there is no '{name}'. {suggest(name, known)}")
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs: must be 1 or more, not {jobs}.")
    stages = [stage for stage in STAGES if not only or stage in only]
    chosen = [table for table in suite.tables if not tables or table.name in tables]
    to_run = [row for table in chosen for row in table.rows if {"train", "infer", "score", PICTURES} & set(stages)]
    last = find_lock(store, suite.name)
    previous = None if smoke or (last and last.smoke) else last
    folders = given_folders(suite, data)
    sources = open_sources(suite, folders, store, to_run=to_run, previous=previous, announce=announce)
    if smoke:
        sources = {
            pair: replace(s, dataset=s.dataset and s.dataset.sample(SMOKE_FRAMES)) for pair, s in sources.items()
        }
    mark = uuid.uuid4().hex if smoke else None
    occasion = Occasion(
        suite=suite, store=store, machine=machine, previous=previous, smoke=mark, starts_in=starts_in or store
    )
    work = {table.name: table_work(occasion, table, sources) for table in suite.tables}
    rows = [row for table in chosen for row in work[table.name].rows if isinstance(row, RowWork)]
    imported = [row for table in chosen for row in work[table.name].rows if isinstance(row, ImportedWork)]
    runs = _first_of_each((run.score.key, run) for row in rows for run in row.every_run).values()
    for run in runs:
        missing = run.missing()
        if missing and missing[0] not in stages and set(missing) & set(stages):
            raise InputError(f"--only: {run.name} first needs its {missing[0]} stage. Add it, or leave --only out.")
        if "train" in missing and "train" in stages and run.recipe.execution == "graphs" and machine.device != "cuda":
            raise InputError(f"{run.row.name}: execution is graphs, which needs a GPU. Set it to tuned.")
    # A smoke test never takes the place of real results.
    name = f"{suite.name}-smoke" if smoke and last and _has_results(last, store) else suite.name
    return Plan(
        store=store,
        machine=machine,
        stages=stages,
        # An evaluate-only row or another runtime waits for weights, so it goes after the runs that may train them.
        runs=sorted(runs, key=lambda run: (run.seed, run.row.test_on is not None, run.runtime != PLAIN)),
        imports=list(_first_of_each((run.score.key, run) for row in imported for run in row.runs).values()),
        counts=list(_first_of_each((count.cost.key, count) for row in rows for count in row.counts.values()).values()),
        timings=list(_first_of_each((each.speed.key, each) for row in rows for each in row.timings.values()).values()),
        pictures=[job for table in chosen if (job := work[table.name].pictures)],
        jobs=jobs,
        lock=Lock(suite=name, smoke=smoke, verdicts=suite.verdicts, tables=[each.locked() for each in work.values()]),
        previous=previous,
        lists={key: lists for source in sources.values() for key, lists in source.lists.items()},
    )


def _first_of_each[JobT](keyed: Iterable[tuple[str, JobT]]) -> dict[str, JobT]:
    first: dict[str, JobT] = {}
    for key, job in keyed:
        first.setdefault(key, job)
    return first


def _has_results(lock: Lock, store: Store) -> bool:
    scored = any(store.holds("score", run.score) for row in lock.rows for run in row.runs)
    probed = any(store.holds("cost", row.cost) or store.holds("speed", row.speed) for row in lock.rows)
    return not lock.smoke and (scored or probed)
