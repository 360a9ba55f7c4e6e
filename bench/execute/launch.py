"""Carrying out a plan on this machine."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rich.console import Console

from bench.data.coco_out import write_truth
from bench.errors import InputError
from bench.execute.estimate import work
from bench.execute.jobs import PREDICTED_SPLITS, Run
from bench.execute.plan import Plan
from bench.execute.pool import Pool
from bench.execute.progress import shown
from bench.execute.worker import Task
from bench.files import write_text
from bench.report.write import write_tables
from bench.store.lock import lock_path

MAX_CAUSE = 200


class Failure(NamedTuple):
    task: Task
    cause: str

    def __str__(self) -> str:
        return f"{self.task.title} failed: {self.cause}. See {self.task.log}"


def launch(plan: Plan, output: Console, drafts: bool = True) -> list[Failure]:
    """Do everything that is missing. After a failure, the other work goes on regardless.

    With `drafts`, the tables are written whenever every row has another seed.
    """
    pending, launcher = [run for run in plan.runs if plan.todo(run)], _Launcher(plan, output)
    try:
        with Pool([plan.machine.whole]) as pool:
            launcher.rehearse(pool)
            launcher.fill_caches(pending)
            launcher.write_splits()
            for imported in plan.to_import():
                imported.record(plan.store, plan.machine.whole.hardware)
            launcher.write_lock()
            launcher.probe(pool)
        launcher.carry_out(pending, drafts)
    finally:
        if plan.lock.smoke and pending:
            shutil.rmtree(pending[0].work, ignore_errors=True)
    return launcher.failures


@dataclass(frozen=True)
class _Launcher:
    plan: Plan
    output: Console
    failures: list[Failure] = field(default_factory=list)

    def results(self, pool: Pool, title: str, tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        """The index and result of each task that succeeds."""
        for index, message in shown(title, tasks, pool.run(tasks), self.output) if tasks else ():
            if message.kind == "refused":
                raise InputError(message.value)
            if message.kind == "done":
                yield index, message.value
            else:
                self.failures.append(Failure(tasks[index], message.value))
                self.output.print(str(self.failures[-1]))
                self.write_lock()

    def write_lock(self) -> None:
        """With the cause of each run that failed, now or when it last ran. A lock holds no path."""
        plan = self.plan
        causes = {run.score: run.failure for row in (plan.previous.rows if plan.previous else ()) for run in row.runs}
        for task, cause in self.failures:
            if isinstance(run := task.arguments[0], Run):
                causes[run.score.key] = re.sub(r"\S*[/\\]\S*", "...", cause)[:MAX_CAUSE]
        standing = {key: cause for key, cause in causes.items() if cause and not plan.store.path("score", key).exists()}
        plan.lock.with_failures(standing).write(lock_path(plan.store, plan.lock.suite))

    def rehearse(self, pool: Pool) -> None:
        log = self.plan.store.work / "logs" / "first-use.log"
        tasks = [Task(job.name, "rehearse", (job,), log) for job in self.plan.to_rehearse()]
        list(self.results(pool, "Trying the models", tasks))

    def write_splits(self) -> None:
        """The lists of those that were made, and the truth that `bench export` gives."""
        plan = self.plan
        for key, lists in plan.lists.items():
            for name, text in lists.items():
                write_text(plan.store.lists(key) / f"{name}.txt", text)
        for dataset in dict.fromkeys(run.dataset for run in plan.runs):
            for name, split in ((name, dataset.split(name)) for name in PREDICTED_SPLITS):
                write_truth(dataset, name, plan.store.truth(split.labels_digest, split.images_digest))

    def fill_caches(self, pending: Sequence[Run]) -> None:
        caches = (run.image_cache for run in pending if "train" in self.plan.todo(run))
        for cache in {cache.path: cache for cache in caches}.values():
            if cache.missing_bytes:
                self.output.print(f"Decoding {len(cache.split):,} training images")
                cache.build()

    def probe(self, pool: Pool) -> None:
        """Count and time the models before any training, while the machine is idle."""
        plan = self.plan
        place, log = plan.machine.whole, plan.store.work / "logs" / "cost-and-speed.log"
        counts = plan.to_count()
        tasks = [Task(count.name, "count", (count,), log) for count in counts]
        for index, cost in self.results(pool, "Counting parameters and arithmetic", tasks):
            plan.store.add(counts[index].cost, place.hardware, **dict(cost))
        # A model that cannot be built would take the others' timing down with it.
        broken = [count.model for count in plan.to_count()]
        timings = [timing for timing in plan.to_time() if timing.model not in broken]
        tasks = [Task("timing", "clock", (timings,), log)] if timings else []
        for _, latencies in self.results(pool, "Timing the models", tasks):
            for timing, latency in zip(timings, latencies, strict=True):
                plan.store.add(timing.speed, place.hardware, **dict(latency))

    def carry_out(self, pending: Sequence[Run], drafts: bool) -> None:
        plan = self.plan
        tasks = [
            Task(run.name, "carry_out", (run, plan.stages), run.log, 1 + work(run, plan.todo(run))) for run in pending
        ]
        places, unfinished = plan.machine.places(plan.slots(pending)), set(range(len(pending)))
        title = f"Runs: {len(pending)} to do, {len(places)} at a time, {len(plan.runs) - len(pending)} reused"
        with Pool(places) as pool:
            for index, _ in self.results(pool, title, tasks):
                unfinished -= {index, *(i for i in unfinished if any(f.task is tasks[i] for f in self.failures))}
                if drafts and unfinished and min(pending[i].seed for i in unfinished) > pending[index].seed:
                    folder = write_tables(plan.store, plan.lock.suite).folder
                    self.output.print(f"Seed {pending[index].seed} is done. Draft tables: {folder}")
            self.write_lock()
            log = plan.store.work / "logs" / "pictures.log"
            tasks = [Task(f"the pictures of {job.table}", "depict", (job,), log) for job in plan.to_draw()]
            list(self.results(pool, "Drawing detections and heat maps", tasks))
