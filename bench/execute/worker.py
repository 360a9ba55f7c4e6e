"""A worker process: tasks arrive pickled on standard input, and messages go back on standard output."""

import os
import pickle
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bench.errors import InputError, one_line
from bench.store.records import Hardware

REPORT_SECONDS = 0.5

Function = Literal["carry_out", "rehearse", "survey", "count", "clock", "depict"]


@dataclass(frozen=True)
class Task:
    """A call of a function in `bench.execute.stages`, by name so that the launcher need not import torch."""

    title: str
    function: Function
    arguments: tuple[Any, ...]
    log: Path
    work: float = 1


class Message(NamedTuple):
    kind: Literal["started", "resumed", "progress", "line", "done", "failed", "refused"]
    value: Any = None


class Context:
    """What a task knows of its worker."""

    def __init__(self, hardware: Hardware, send: Callable[[Message], None]) -> None:
        self.hardware, self._send = hardware, send
        self._done, self._reported = 0.0, time.monotonic()

    def advance(self, work: float) -> None:
        self._done += work
        if time.monotonic() - self._reported > REPORT_SECONDS:
            self._send(Message("progress", self._done))
            self._reported = time.monotonic()

    def resume(self, work: float) -> None:
        """This much of the task was done by an earlier attempt."""
        self._send(Message("resumed", work))

    def announce(self, line: str) -> None:
        self._send(Message("line", line))


def serve() -> None:
    """Run tasks until the launcher closes the pipe. If the launcher dies, the next message ends this process."""
    channel = os.fdopen(os.dup(1), "wb")

    def send(message: Message) -> None:
        try:
            pickle.dump(message, channel)
            channel.flush()
        except BrokenPipeError:
            raise SystemExit(1) from None

    hardware, cpus = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":
        os.sched_setaffinity(0, cpus)
    while True:
        try:
            task: Task = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        task.log.parent.mkdir(parents=True, exist_ok=True)
        with task.log.open("a") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        try:
            from bench.execute import stages

            send(Message("done", getattr(stages, task.function)(Context(hardware, send), *task.arguments)))
        except InputError as error:
            traceback.print_exc()
            send(Message("refused", str(error)))
        except Exception as error:
            traceback.print_exc()
            send(Message("failed", one_line(error)))
