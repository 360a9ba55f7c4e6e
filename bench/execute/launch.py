"""Carrying out a plan, on this machine or with its runs and timings on a cluster."""

import contextlib
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import Console

from bench.errors import InputError
from bench.execute.estimate import work
from bench.execute.jobs import Run
from bench.execute.machine import Place, find_machine
from bench.execute.plan import Plan
from bench.execute.pool import Pool
from bench.execute.preparation import check_disk, prepare
from bench.execute.progress import shown
from bench.execute.quiet import Quiet
from bench.execute.tasks import Message, Task
from bench.report.write import write_tables
from bench.store.keys import digest
from bench.store.lock import lock_path
from bench.store.records import Latency

if TYPE_CHECKING:
    from bench.slurm.cluster import Cluster

Messages = Iterator[tuple[int, Message]]


class Failure(NamedTuple):
    task: Task
    cause: str

    def __str__(self) -> str:
        return f"{self.task.title} failed: {self.cause}. See {self.task.log}"


def launch(plan: Plan, output: Console, drafts: bool = True, cluster: Cluster | None = None) -> list[Failure]:
    """Do everything that is missing. After a failure, the other work goes on regardless.

    With `drafts`, the tables are written whenever every row has another seed.
    """
    check_disk(plan)
    here = (find_machine("cpu") if cluster else plan.machine).whole
    launcher, quiet = _Launcher(plan, output, here, cluster), Quiet(plan.store.work)
    try:
        with Pool([here]) as pool:
            launcher.rehearse(pool, quiet)
            with quiet.working():
                prepare(plan, here.hardware, output.print)
            launcher.write_lock()
            launcher.count(pool, quiet)
            # Timing comes first where it need not wait, so that the draft tables have it.
            is_timed = cluster is None and not quiet.is_busy
            if is_timed:
                launcher.time(pool, quiet)
            launcher.carry_out(pool, quiet, drafts)
            if not is_timed:
                pool.move_to([here])
                launcher.time(pool, quiet)
    finally:
        if plan.lock.smoke and plan.pending:
            shutil.rmtree(plan.pending[0].work, ignore_errors=True)
    return launcher.failures


@dataclass(frozen=True)
class _Launcher:
    plan: Plan
    output: Console
    here: Place
    cluster: Cluster | None
    failures: list[Failure] = field(default_factory=list)

    def results(self, title: str, tasks: Sequence[Task], messages: Messages) -> Iterator[tuple[int, Any]]:
        """The index and result of each task that succeeds."""
        for index, message in shown(title, tasks, messages, self.output) if tasks else ():
            if message.kind == "refused":
                raise InputError(message.value)
            if message.kind == "done":
                yield index, message.value
            else:
                self.failures.append(Failure(tasks[index], message.value))
                self.output.print(str(self.failures[-1]))
                with contextlib.suppress(OSError):  # if the disk is full, it is written later
                    self.write_lock()

    def write_lock(self) -> None:
        """With the cause of each run that failed, now or when it last ran. A lock holds no path."""
        plan = self.plan
        causes = {
            run.score: run.failure
            for row in (plan.previous.rows if plan.previous else ())
            for run in row.every_run.values()
        }
        for task, cause in self.failures:
            if isinstance(run := task.arguments[0], Run):
                causes[run.score.key] = re.sub(r"\S*[/\\]\S*", "...", cause)
        standing = {key: cause for key, cause in causes.items() if cause and not plan.store.holds("score", key)}
        plan.lock.with_failures(standing).write(lock_path(plan.store, plan.lock.suite))

    def rehearse(self, pool: Pool, quiet: Quiet) -> None:
        log = self.plan.store.log("first-use")
        tasks = [Task(job.name, "rehearse", (job,), log, code=job.model.code_digest) for job in self.plan.to_rehearse()]
        list(self.results("Trying the models", tasks, pool.run(tasks, quiet.working)))

    def count(self, pool: Pool, quiet: Quiet) -> None:
        counts, store = self.plan.to_count(), self.plan.store
        log = store.log("cost-and-speed")
        tasks = [Task(count.name, "count", (count,), log, code=count.model.code_digest) for count in counts]
        for index, cost in self.results("Counting parameters and arithmetic", tasks, pool.run(tasks, quiet.working)):
            store.add(counts[index].cost, self.here.hardware, **dict(cost))

    def time(self, pool: Pool, quiet: Quiet) -> None:
        plan = self.plan
        if not plan.to_time():
            return
        if not self.cluster and quiet.is_busy:
            self.output.print("Timing waits until another command's runs have ended")
        with contextlib.nullcontext() if self.cluster else quiet.alone():
            # A model that cannot be built would take the others' timing down with it.
            broken = [count.model for count in plan.to_count()]
            timings = [timing for timing in plan.to_time() if timing.model not in broken]
            key = digest([timing.speed.key for timing in timings])
            arguments = (timings, "once" if plan.lock.smoke else "brief")
            tasks = [Task("timing", "clock", arguments, plan.store.log("cost-and-speed"), key=key)] * bool(timings)
            messages = self.cluster.run_alone(tasks) if self.cluster else pool.run(tasks)
            for _, latencies in self.results("Timing the models", tasks, messages):
                for timing, latency in zip(timings, latencies, strict=True):
                    plan.store.add(
                        timing.speed, timing.hardware, **latency.model_dump(include=set(Latency.model_fields))
                    )

    def carry_out(self, pool: Pool, quiet: Quiet, drafts: bool) -> None:
        plan, pending = self.plan, self.plan.pending
        tasks, unfinished = list(map(self._task, pending)), set(range(len(pending)))
        at_once = min(plan.slots, len(pending)) or 1
        title = f"Runs: {len(pending)} to do, {at_once} at a time, {len(plan.runs) - len(pending)} reused"
        pool.move_to([self.here] if self.cluster else plan.machine.places(plan.slots))
        if self.cluster:
            messages = self.cluster.run(tasks, plan.slots, plan.memory_gb)
        else:
            messages = pool.run(tasks, quiet.working)
        with plan.division.kept(plan.slots):
            for index, _ in self.results(title, tasks, messages):
                unfinished -= {index, *(i for i in unfinished if any(f.task is tasks[i] for f in self.failures))}
                if drafts and unfinished and min(pending[i].seed for i in unfinished) > pending[index].seed:
                    with contextlib.suppress(OSError), quiet.working():
                        folder = write_tables(plan.store, plan.lock.suite).folder
                        self.output.print(f"Seed {pending[index].seed} is done. Draft tables: {folder}")
        self.write_lock()
        log = plan.store.log("pictures")
        tasks = [Task(f"the pictures of {job.table}", "depict", (job,), log) for job in plan.to_draw()]
        list(self.results("Drawing detections and heat maps", tasks, pool.run(tasks, quiet.working)))

    def _task(self, run: Run) -> Task:
        size, stages = 1 + work(run, self.plan.todo(run)), self.plan.stages
        effort, code = run.rough.core_seconds * run.recipe.input_size**2, run.model.code_digest
        return Task(run.name, "carry_out", (run, stages), run.log, size, run.score.key, run.folder, code, effort)
