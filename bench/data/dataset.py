"""The one dataset type that every reader produces."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bench.errors import InputError, refuse_all

SPLITS = ("train", "val", "test")


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    """One image and its truth. N may be 0."""

    path: Path
    width: int
    height: int
    boxes: NDArray[np.float64]  # (N, 4) left, top, width, height in pixels from 0; may overrun the image
    labels: NDArray[np.int64]  # (N,) indices into the dataset's classes
    ignored: NDArray[np.bool_]  # (N,) crowd or `difficult`: never a target, and neither a hit nor a miss
    areas: NDArray[np.float64]  # (N,) what decides small, medium and large
    group: str | None = None  # the scene or video
    coco_id: int | None = None


@dataclass(frozen=True, eq=False)
class Split:
    frames: tuple[Frame, ...]

    def __len__(self) -> int:
        return len(self.frames)

    @cached_property
    def image_digests(self) -> list[bytes]:
        refuse_all([f"{frame.path}: the image is missing." for frame in self.frames if not frame.path.is_file()])
        return [hashlib.sha256(frame.path.read_bytes()).digest() for frame in self.frames]

    @cached_property
    def images_digest(self) -> str:
        """A digest of the image files' bytes, in order."""
        return hashlib.sha256(b"".join(self.image_digests)).hexdigest()

    @cached_property
    def labels_digest(self) -> str:
        digest = hashlib.sha256()
        for frame in self.frames:
            digest.update(len(frame.boxes).to_bytes(4))
            for column in (frame.boxes, frame.labels, frame.ignored, frame.areas):
                digest.update(column.tobytes())
        return digest.hexdigest()

    @cached_property
    def group_numbers(self) -> list[int | None]:
        """Each frame's group, numbered by first appearance so that names are in no key."""
        numbers: dict[str, int] = {}
        return [None if f.group is None else numbers.setdefault(f.group, len(numbers)) for f in self.frames]

    @property
    def targets(self) -> int:
        return sum(int((~frame.ignored).sum()) for frame in self.frames)


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    root: Path
    classes: tuple[str, ...]
    splits: Mapping[str, Split]  # those of SPLITS that the folder has
    category_ids: tuple[int, ...] | None = None  # each class's id, where the labels are COCO's
    generated: bool = False
    irregularities: Mapping[str, int] = field(default_factory=dict)

    def split(self, name: str) -> Split:
        if name not in self.splits:
            raise InputError(
                f"{self.root}: has no {name} split (found: {', '.join(self.splits)}). "
                "Add one, and keep all the frames of a scene or video in the same split."
            )
        return self.splits[name]

    @property
    def usual_frame(self) -> tuple[int, int]:
        """The commonest (width, height)."""
        sizes = Counter((frame.width, frame.height) for split in self.splits.values() for frame in split.frames)
        return sizes.most_common(1)[0][0]

    @property
    def shared_groups(self) -> int:
        """How many scenes have frames in more than one split."""
        seen = Counter(group for split in self.splits.values() for group in {f.group for f in split.frames} - {None})
        return sum(count > 1 for count in seen.values())

    def sample(self, frames: int) -> Self:
        """The first few frames of each split, those with a target first."""
        ordered = {
            name: sorted(s.frames, key=lambda frame: bool(frame.ignored.all())) for name, s in self.splits.items()
        }
        return replace(self, splits={name: Split(tuple(rows[:frames])) for name, rows in ordered.items()})
