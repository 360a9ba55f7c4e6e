"""Progress on standard error: bars on a terminal, and one plain line an epoch anywhere else."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from bench.execute.tasks import ENDINGS, Message, Task


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def console(quiet: bool = False) -> Console:
    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True, quiet=quiet)


@contextlib.contextmanager
def counter(unit: str, output: Console) -> Iterator[Callable[[], None]]:
    """A running count on a terminal, for work whose size is not known."""
    with Progress(
        TextColumn(f"{{task.completed:,}} {unit}"), console=output, disable=not output.is_terminal, transient=True
    ) as bars:
        yield functools.partial(bars.advance, bars.add_task(""))


def shown(
    title: str, tasks: Sequence[Task], messages: Iterator[tuple[int, Message]], output: Console
) -> Iterator[tuple[int, Message]]:
    """Display a pool's messages, and pass on those that end a task. The time left is for all of `tasks`."""
    columns = [TextColumn("{task.description}", markup=False), BarColumn(20), TaskProgressColumn()]
    columns.append(TextColumn("{task.fields[note]}", markup=False))
    sizes, done, start = [task.work for task in tasks], [0.0] * len(tasks), time.monotonic()
    if not output.is_terminal:
        output.print(title)
    with Progress(*columns, console=output, disable=not output.is_terminal, refresh_per_second=2) as bars:
        whole = bars.add_task(title, total=sum(sizes), note="")
        running: dict[int, TaskID] = {}
        awaited: set[int] = set()
        for index, message in messages:
            task, ended = tasks[index], message.kind in ENDINGS
            if message.kind == "busy":
                if index not in awaited:
                    output.print(f"{task.title}: another run has its folder, so it waits")
                awaited.add(index)
                continue
            if index not in running:
                running[index] = bars.add_task(f"  {task.title}", total=task.work, note="")
            if message.kind == "resumed":
                sizes[index] -= message.value
            elif message.kind == "failed":
                sizes[index] = done[index]
            elif message.kind == "progress" or ended:
                done[index] = sizes[index] if ended else min(message.value, sizes[index])
            bars.update(running[index], completed=done[index], total=sizes[index])
            finished, total = (sum(n * t.effort for n, t in zip(work, tasks, strict=True)) for work in (done, sizes))
            left = f"{duration((time.monotonic() - start) * (total / finished - 1))} left" if finished else ""
            bars.update(whole, completed=finished, total=total, note=left)
            if message.kind == "line" and output.is_terminal:
                bars.update(running[index], note=message.value)
            elif message.kind == "line":
                output.print(f"{task.title}: {message.value}" + f"  ({left})" * bool(left))
            if ended:
                bars.remove_task(running.pop(index))
                yield index, message
