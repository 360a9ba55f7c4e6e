"""What passes between a launcher and its workers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from bench.store.folder import RunFolder
from bench.store.records import Hardware
from bench.store.state import RunState

REPORT_SECONDS = 0.5
ENDINGS = ("done", "failed", "refused")

Function = Literal["carry_out", "rehearse", "survey", "count", "clock", "depict"]


@dataclass(frozen=True)
class Task:
    """A call of a function in `bench.execute.stages`, by name so that the launcher need not import torch."""

    title: str
    function: Function
    arguments: tuple[Any, ...]
    log: Path
    work: float = 1
    key: str = ""  # by which a later launcher knows it
    folder: RunFolder | None = None  # which it locks, and keeps its state in
    code: str = ""  # a digest of the user's code in it
    effort: float = 1  # the rough time of one unit of its work, against that of the tasks beside it


class Message(NamedTuple):
    kind: Literal["busy", "started", "resumed", "progress", "line", "done", "failed", "refused"]
    value: Any = None


class Context:
    """What a task knows of its worker. While it is entered, it keeps the state in `folder` up to date."""

    def __init__(self, hardware: Hardware, send: Callable[[Message], None], folder: RunFolder | None = None) -> None:
        self.hardware, self._send, self._folder = hardware, send, folder
        self._done, self._reported = 0.0, time.monotonic()
        self._state, self._step = RunState(), 0
        self._began = (time.monotonic(), 0)  # when this attempt's training did, and at which step

    def __enter__(self) -> Self:
        self._note()
        return self

    def __exit__(self, *error: object) -> None:
        self._note()

    def begin(self, stage: str, steps: int = 0, epochs: int = 0) -> None:
        self._began = (time.monotonic(), self._step)
        self._note(stage=stage, steps=steps, epochs=epochs)

    def advance(self, work: float, steps: int = 0) -> None:
        self._done, self._step = self._done + work, self._step + steps
        if time.monotonic() - self._reported > REPORT_SECONDS:
            self._send(Message("progress", self._done))
            self._note()
            self._reported = time.monotonic()

    def resume(self, work: float, steps: int) -> None:
        """This much of the task was done by an earlier attempt."""
        self._step, self._began = steps, (time.monotonic(), steps)
        self._send(Message("resumed", work))

    def announce(self, line: str) -> None:
        self._note(line=line)
        self._send(Message("line", line))

    def _note(self, **changes: Any) -> None:
        state, (since, first) = self._state.model_copy(update=changes), self._began
        pace = (time.monotonic() - since) / (self._step - first) if self._step > first and state.steps else None
        self._state = state.model_copy(
            update={"step": self._step, "seconds_left": pace and pace * (state.steps - self._step)}
        )
        if self._folder:
            self._state.save(self._folder)
