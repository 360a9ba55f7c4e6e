"""The comparisons of images that an audit needs, each worked out once and kept by the content that it covers."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.audit.looks import Looks, look_at
from bench.audit.scenes import Scenes, find_scenes
from bench.audit.similarity import Matches, is_blank, nearest
from bench.data.dataset import Dataset, Frame
from bench.files import atomic
from bench.store.keys import digest

AUDIT_VERSION = 1  # raise it with any change to looks, similarity or scenes


@dataclass(frozen=True)
class Comparer:
    folder: Path
    looks: Looks
    rows: dict[bytes | None, int]  # by the digest of the image

    @classmethod
    def of(cls, dataset: Dataset, work: Path, unreadable: list[str]) -> tuple[Comparer, Dataset]:
        """With the dataset, whose frames then have their digests."""
        folder, frames = work / "audit" / f"v{AUDIT_VERSION}", dataset.frames
        looks = look_at(frames, folder / f"looks-{digest(str(dataset.root.resolve()))}.npy", unreadable)
        digests = dict(zip(frames, looks["digest"].tolist(), strict=True))
        comparer = cls(folder, looks, {value: row for row, value in enumerate(digests.values())})
        return comparer, dataset.with_frames(lambda frame: replace(frame, digest=digests[frame]))

    def _looks_of(self, frames: Sequence[Frame]) -> Looks:
        return self.looks[[self.rows[frame.digest] for frame in frames]]

    def blank(self, frames: Sequence[Frame]) -> NDArray[np.bool_]:
        return is_blank(self._looks_of(frames))

    def scenes(self, frames: Sequence[Frame], names: Sequence[str | None], clips: Sequence[str | None]) -> Scenes:
        groups = [frame.group for frame in frames]
        key = ["scenes", _contents(frames), groups, names, clips]
        return Scenes(*self._kept(key, lambda: np.stack(find_scenes(self._looks_of(frames), groups, names, clips))))

    def nearest(self, frames: Sequence[Frame], others: Sequence[Frame], theirs: Comparer | None = None) -> Matches:
        """`theirs` has looked at `others`, where they are of another dataset."""
        key = ["nearest", _contents(frames), _contents(others)]
        return self._kept(key, lambda: nearest(self._looks_of(frames), (theirs or self)._looks_of(others)))

    def _kept(self, key: object, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        path = self.folder / f"{digest(key)}.npy"
        if not path.exists():
            with atomic(path) as draft:
                np.save(draft, compute())
        return np.load(path)


def _contents(frames: Sequence[Frame]) -> str:
    return hashlib.sha256(b"".join(frame.digest or b"" for frame in frames)).hexdigest()
