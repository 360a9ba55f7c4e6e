"""How far an unfinished run has come, for other processes to read. No figure rests on it."""

import contextlib
import math
from typing import Self

from pydantic import ValidationError

from bench.files import write_text
from bench.store.documents import Stored
from bench.store.folder import RunFolder


class RunState(Stored):
    stage: str = ""
    step: int = 0  # those that are finished
    steps: int = 0
    epochs: int = 0
    seconds_left: float | None = None  # of training
    line: str = ""  # the last that it announced
    failure: str | None = None

    @property
    def place(self) -> str:
        if self.stage != "train" or not self.steps:
            return f"in the {self.stage} stage" if self.stage else ""
        epoch = max(1, math.ceil(self.step * self.epochs / self.steps))
        return f"after step {self.step:,} of {self.steps:,}, in epoch {epoch}"

    @classmethod
    def of(cls, folder: RunFolder) -> Self:
        try:
            return cls.model_validate_json(folder.state.read_bytes())
        except OSError, ValidationError:
            return cls()

    def save(self, folder: RunFolder) -> None:
        with contextlib.suppress(OSError):  # a full disk is for the checkpoint to report
            write_text(folder.state, self.model_dump_json(), durable=False)
