"""Carrying out a plan on this machine."""

import shutil
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console

from bench.errors import InputError
from bench.execute.estimate import work
from bench.execute.jobs import Run
from bench.execute.plan import Plan
from bench.execute.pool import Pool
from bench.execute.progress import shown
from bench.execute.worker import Task
from bench.files import write_text
from bench.store.lock import lock_path


def results(
    pool: Pool, title: str, tasks: Sequence[Task], output: Console, failures: list[str]
) -> Iterator[tuple[int, Any]]:
    """The index and result of each task that succeeds. The others are added to `failures`."""
    for index, message in shown(title, tasks, pool.run(tasks), output) if tasks else ():
        if message.kind == "refused":
            raise InputError(message.value)
        if message.kind == "done":
            yield index, message.value
        else:
            failures.append(f"{tasks[index].title} failed: {message.value}. See {tasks[index].log}")
            output.print(failures[-1])


def launch(plan: Plan, output: Console) -> list[str]:
    """Do everything that is missing. Returns a line for each failure; the other work goes on regardless."""
    pending = [run for run in plan.runs if plan.todo(run)]
    failures: list[str] = []
    try:
        _fill_caches(plan, pending, output)
        _record(plan)
        _probe(plan, output, failures)
        tasks = [
            Task(run.name, "carry_out", (run, plan.stages), run.log, 1 + work(run, plan.todo(run))) for run in pending
        ]
        places = plan.machine.places(plan.slots(pending))
        title = f"Runs: {len(pending)} to do, {len(places)} at a time, {len(plan.runs) - len(pending)} reused"
        with Pool(places) as pool:
            list(results(pool, title, tasks, output, failures))
    finally:
        if plan.lock.smoke and pending:
            shutil.rmtree(pending[0].work, ignore_errors=True)
    return failures


def _record(plan: Plan) -> None:
    for key, lists in plan.lists.items():
        for split, text in lists.items():
            write_text(plan.store.lists(key) / f"{split}.txt", text)
    plan.lock.write(lock_path(plan.store, plan.lock.suite))


def _fill_caches(plan: Plan, pending: Sequence[Run], output: Console) -> None:
    caches = {cache.path: cache for cache in (run.image_cache for run in pending if "train" in plan.todo(run))}
    for cache in caches.values():
        if cache.missing_bytes:
            output.print(f"Decoding {len(cache.split):,} training images")
            cache.build()


def _probe(plan: Plan, output: Console, failures: list[str]) -> None:
    """Count and time the models before any training, while the machine is idle."""
    place, log = plan.machine.whole, plan.store.work / "logs" / "cost-and-speed.log"
    with Pool([place]) as pool:
        counts = plan.to_count()
        tasks = [Task(count.name, "count", (count,), log) for count in counts]
        for index, cost in results(pool, "Counting parameters and arithmetic", tasks, output, failures):
            plan.store.add(counts[index].cost, place.hardware, **dict(cost))
        # A model that cannot be built would take the others' timing down with it.
        broken = [count.model for count in plan.to_count()]
        timings = [timing for timing in plan.to_time() if timing.model not in broken]
        tasks = [Task("timing", "clock", (timings,), log)] if timings else []
        for _, latencies in results(pool, "Timing the models", tasks, output, failures):
            for timing, latency in zip(timings, latencies, strict=True):
                plan.store.add(timing.speed, place.hardware, **dict(latency))
