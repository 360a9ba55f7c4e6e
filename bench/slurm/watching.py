"""Following jobs through their files, and through the queue for those that end without a word."""

import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from submitit.core.utils import JobPaths

from bench.execute.pool import as_failure
from bench.execute.tasks import Message, Task
from bench.files import is_held
from bench.slurm.commands import id_file, queue
from bench.slurm.job import STALLED
from bench.store.state import RunState

FILE_SECONDS, QUEUE_SECONDS = 1, 10
MISSES = 3  # a result may take a while to show on a shared disk


def _paths(work: Path, job: str) -> JobPaths:
    return JobPaths(work / "slurm" / "jobs", job, 0)


def ending(work: Path, job: str) -> Message | None:
    """Not through submitit's `result`, which waits for ever on a cluster with no accounting."""
    paths = _paths(work, job)
    if not paths.result_pickle.exists():
        return None
    outcome, value = pickle.loads(paths.result_pickle.read_bytes())
    if outcome == "success":
        return value
    return Message("failed", STALLED if "Job not requeued" in value else value.strip().splitlines()[-1])


def watch(
    work: Path, tasks: Sequence[Task], ids: Mapping[int, str], announce: Callable[[str], None]
) -> Iterator[tuple[int, Message]]:
    """The messages that a pool would give. `ids` are by the task's index."""
    left, seen, misses, asked = dict(ids), dict[int, RunState](), Counter[str](), time.monotonic()
    firsts: dict[int, int] = {}  # the step at which each was first seen
    while left:
        time.sleep(FILE_SECONDS)
        if time.monotonic() - asked > QUEUE_SECONDS:
            asked = time.monotonic()
            try:
                queued = queue(work)
                misses = Counter({job: misses[job] + 1 for job in left.values() if job not in queued})
            except OSError as error:
                announce(f"Slurm does not answer, and is asked again: {error}")
        for index, job in list(left.items()):
            task, message = tasks[index], ending(work, job)
            if task.folder and (index in seen or is_held(task.folder.lock)):
                state = RunState.of(task.folder)
                first = firsts.setdefault(index, state.step)
                yield from ((index, each) for each in _news(task, first, seen.get(index), state))
                seen[index] = state
            if message is None and misses[job] >= MISSES:
                cause = f"its job {job} was cancelled or killed; its output is in {_paths(work, job).stdout}"
                message = as_failure(task, Message("failed", cause))
            if message:
                del left[index]
                _paths(work, job).submitted_pickle.unlink(missing_ok=True)
                yield index, message
                id_file(work, task.key).unlink(missing_ok=True)


def _news(task: Task, first: int, before: RunState | None, state: RunState) -> Iterator[Message]:
    if state.steps and before is None:
        yield Message("resumed", task.work * first / state.steps)
    elif state.steps:
        yield Message("progress", task.work * max(0, state.step - first) / state.steps)
    if state.line and state.line != (before and before.line):
        yield Message("line", state.line)
