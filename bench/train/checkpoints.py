"""The two newest checkpoints of a run."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from bench.files import atomic


def save_tensors(content: object, path: Path) -> None:
    """A full disk raises OSError here, where torch's own error names only a position in the file."""
    with path.open("rb+" if path.exists() else "wb") as file:
        try:
            torch.save(content, file)
            file.truncate()
        except RuntimeError as error:
            raise error.__context__ if isinstance(error.__context__, OSError) else error from None


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    @property
    def last(self) -> Path:
        return self.folder / "last.pt"

    @property
    def previous(self) -> Path:
        return self.folder / "previous.pt"

    def save(self, state: dict[str, Any]) -> None:
        with atomic(self.last) as draft:
            if self.last.exists() and self.previous.exists():
                self.previous.replace(draft)  # writing over a file takes a third of the time of a new one
            save_tensors(state, draft)
            if self.last.exists():
                self.last.replace(self.previous)

    def load(self, announce: Callable[[str], None]) -> dict[str, Any] | None:
        """The newest that is whole. A damaged one is removed, so that it never takes the place of a good one."""
        for path in filter(Path.exists, (self.last, self.previous)):
            if _is_whole(path):
                return torch.load(path, map_location="cpu", weights_only=True)
            announce(f"{path.name} is damaged, and is not used")
            path.unlink()
        return None

    def discard(self) -> None:
        for path in (self.last, self.previous):
            path.unlink(missing_ok=True)


def _is_whole(path: Path) -> bool:
    """By its checksums, which torch writes and does not read."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except zipfile.BadZipFile, EOFError:
        return False
