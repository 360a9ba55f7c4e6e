"""Keeping a machine idle while models are timed, among all the commands that share an output folder."""

import contextlib
import socket
import uuid
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from bench.files import is_held


class Quiet:
    """Work holds a lock of its own. A timing shuts the gate that new work passes, and waits for those locks."""

    def __init__(self, work: Path) -> None:
        self._folder = work / "locks" / socket.gethostname()

    def _gate(self) -> FileLock:
        self._folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self._folder / "gate")

    @property
    def is_busy(self) -> bool:
        return any(map(is_held, self._folder.glob("*")))

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        path = self._folder / f"{uuid.uuid4().hex}.work"
        with contextlib.ExitStack() as held:
            held.callback(path.unlink, missing_ok=True)
            with self._gate():
                held.enter_context(FileLock(path))
            yield

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        with self._gate():
            for path in list(self._folder.glob("*.work")):
                with FileLock(path):
                    pass
                path.unlink(missing_ok=True)
            yield
