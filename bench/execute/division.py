"""How an interrupted command had divided the cores.

A run's weights depend on its thread count, and fewer runs left would otherwise mean more threads for each.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from bench.execute.machine import Machine
from bench.files import write_text
from bench.store.documents import Stored
from bench.store.keys import digest


class _Kept(Stored):
    command: str
    slots: int
    runs: list[str]


@dataclass(frozen=True)
class Division:
    path: Path
    machine: Machine
    jobs: int | None
    runs: Sequence[str]  # the train keys of those that are left

    @property
    def _command(self) -> str:
        return digest([self.machine.name, len(self.machine.cores), self.jobs])

    def slots_before(self) -> int | None:
        """If this is that command again, on a CPU."""
        with contextlib.suppress(OSError, ValidationError):
            kept = _Kept.model_validate_json(self.path.read_bytes())
            if not self.machine.gpus and kept.command == self._command and set(self.runs) <= set(kept.runs):
                return kept.slots
        return None

    @contextlib.contextmanager
    def kept(self, slots: int) -> Iterator[None]:
        """Until the block ends of itself."""
        if self.runs:
            write_text(self.path, _Kept(command=self._command, slots=slots, runs=list(self.runs)).model_dump_json())
        yield
        if self.runs:
            self.path.unlink(missing_ok=True)
