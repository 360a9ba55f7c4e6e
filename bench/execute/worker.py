"""A worker process: tasks arrive pickled on standard input, and messages go back on standard output."""

import contextlib
import faulthandler
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import BinaryIO

import psutil
from filelock import FileLock

from bench.errors import InputError, is_full_disk, one_line
from bench.execute.tasks import Context, Message, Task
from bench.imports import uncollected, without_transformers
from bench.store.records import Hardware

LESS_MEMORY = "Lower batch_size or --jobs; nothing is lowered for you"


def serve() -> None:
    """Run tasks until the launcher closes the pipe, or dies."""
    channel, arrivals = os.fdopen(os.dup(1), "wb"), os.fdopen(os.dup(0), "rb")

    def send(message: Message) -> None:
        try:
            pickle.dump(message, channel)
            channel.flush()
        except BrokenPipeError:
            _end()

    # These reach a whole process group, and are the launcher's to act on. Slurm warns a job with the last two.
    for name in ("SIGINT", *(("SIGUSR2", "SIGTERM") if "SUBMITIT_EXECUTOR" in os.environ else ())):
        signal.signal(signal.Signals[name], signal.SIG_IGN)
    faulthandler.enable()
    hardware, cpus = pickle.load(arrivals)
    if sys.platform == "linux":
        os.sched_setaffinity(0, cpus)
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(arrivals, tasks), daemon=True).start()
    while True:
        send(_perform(pickle.loads(tasks.get()), hardware, send))


def _listen(arrivals: BinaryIO, tasks: queue.SimpleQueue[bytes]) -> None:
    """The pipe closes when the launcher ends in any way, and this hears it in the middle of any task."""
    try:
        while True:
            tasks.put(pickle.load(arrivals))
    finally:
        _end()


def _end() -> None:
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process().children(recursive=True):
            child.kill()
    os._exit(1)


def _perform(task: Task, hardware: Hardware, send: Callable[[Message], None]) -> Message:
    try:
        with contextlib.ExitStack() as held:
            if task.folder:
                task.folder.path.mkdir(parents=True, exist_ok=True)
                try:
                    held.enter_context(FileLock(task.folder.lock, blocking=False))
                except TimeoutError:
                    return Message("busy")
            send(Message("started"))
            task.log.parent.mkdir(parents=True, exist_ok=True)
            with task.log.open("a") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            context = held.enter_context(Context(hardware, send, task.folder))
            with uncollected(), without_transformers():
                from bench.execute import stages

            return Message("done", getattr(stages, task.function)(context, *task.arguments))
    except (Exception, SystemExit) as error:
        with contextlib.suppress(OSError):  # the disk may be full
            traceback.print_exc()
        return Message("refused", str(error)) if isinstance(error, InputError) else Message("failed", _cause(error))


def _cause(error: BaseException) -> str:
    text = one_line(error)
    if is_full_disk(error):
        return "the disk is full. Make room"
    if isinstance(error, MemoryError) or "out of memory" in text or "can't allocate memory" in text:
        return f"out of memory. {LESS_MEMORY}"
    return text
