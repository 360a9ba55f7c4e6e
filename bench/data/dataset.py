"""The one dataset type that every reader produces."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bench.data.irregularities import Irregularities
from bench.data.names import printable
from bench.errors import InputError, refuse_all
from bench.files import read_bytes

SPLITS = ("train", "val", "test")
UNSPLIT = "all"  # stands for train where a folder has none, until the splits are made
VIDEO_IDS = "video ids"


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    """One image and its truth. N may be 0."""

    path: Path
    width: int  # 0 where there is no image, and the labels give no size
    height: int
    boxes: NDArray[np.float64]  # (N, 4) left, top, width, height in pixels from 0; may overrun the image
    labels: NDArray[np.int64]  # (N,) indices into the dataset's classes
    ignored: NDArray[np.bool_]  # (N,) crowd or `difficult`: never a target, and neither a hit nor a miss
    areas: NDArray[np.float64]  # (N,) what decides small, medium and large
    group: str | None = None  # the scene or video
    coco_id: int | None = None
    regions: NDArray[np.float64] | None = None  # (R, 4) VisDrone's ignored regions; None in any other dataset
    video: Path | None = None  # that it was taken from
    digest: bytes | None = None  # of the image file, once it has been read

    @property
    def targets(self) -> int:
        return len(self.ignored) - int(np.count_nonzero(self.ignored))

    def relabelled(self, indices: NDArray[np.int64]) -> Self:
        """With each class's new index. The boxes of a class that has -1 are left out."""
        kept = indices[self.labels] >= 0
        columns = {name: getattr(self, name)[kept] for name in ("boxes", "ignored", "areas")}
        return replace(self, labels=indices[self.labels[kept]], **columns)


@dataclass(frozen=True, eq=False)
class Split:
    frames: tuple[Frame, ...]

    def __len__(self) -> int:
        return len(self.frames)

    @cached_property
    def image_digests(self) -> list[bytes]:
        return [frame.digest or hashlib.sha256(read_bytes(frame.path, "an image")).digest() for frame in self.frames]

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
            if frame.regions is not None:
                digest.update(len(frame.regions).to_bytes(4) + frame.regions.tobytes())
        return digest.hexdigest()

    @cached_property
    def group_numbers(self) -> list[int | None]:
        """Each frame's group, numbered by first appearance so that names are in no key."""
        numbers: dict[str, int] = {}
        return [None if f.group is None else numbers.setdefault(f.group, len(numbers)) for f in self.frames]

    @property
    def targets(self) -> int:
        return sum(frame.targets for frame in self.frames)

    @property
    def is_visdrone(self) -> bool:
        return any(frame.regions is not None for frame in self.frames[:1])


class Footage(NamedTuple):
    """All that a dataset's videos hold, before frames are sampled."""

    videos: int
    frames: int
    boxes: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    root: Path
    classes: tuple[str, ...]
    splits: Mapping[str, Split]  # those of UNSPLIT and SPLITS that it has
    layout: str = ""
    categories: Mapping[str, Mapping[int, int]] = field(default_factory=dict)  # by split: the labels' own ids -> class
    groups_from: str | None = None  # what gave the frames their groups
    footage: Footage | None = None
    has_images: bool = True
    generated: bool = False
    irregularities: Irregularities = field(default_factory=Irregularities)
    ambiguities: tuple[str, ...] = ()  # what an audit can report, but no figure may rest on

    @property
    def name(self) -> str:
        return printable(self.root.resolve().name)

    @property
    def frames(self) -> list[Frame]:
        return [frame for split in self.splits.values() for frame in split.frames]

    def name_of(self, path: Path) -> str:
        """A file as reports name it: from the dataset's folder, and never with a path of this machine."""
        inside = path.parts[: len(self.root.parts)] == self.root.parts
        return printable("/".join(path.parts[len(self.root.parts) :]) if inside else path.name)

    def refuse_ambiguities(self) -> None:
        refuse_all(self.ambiguities)

    def split(self, name: str) -> Split:
        if name not in self.splits:
            raise InputError(f"{self.root}: has no {name} split. It has: {', '.join(self.splits)}.")
        return self.splits[name]

    @property
    def usual_frame(self) -> tuple[int, int] | None:
        """The commonest (width, height), if any is known."""
        sizes = Counter((frame.width, frame.height) for frame in self.frames if frame.width)
        return sizes.most_common(1)[0][0] if sizes else None

    def with_frames(self, change: Callable[[Frame], Frame]) -> Self:
        return replace(self, splits={name: Split(tuple(map(change, s.frames))) for name, s in self.splits.items()})

    def sample(self, frames: int) -> Self:
        """The first few frames of each split, those with a target first."""
        ordered = {
            name: sorted(s.frames, key=lambda frame: bool(frame.ignored.all())) for name, s in self.splits.items()
        }
        return replace(self, splits={name: Split(tuple(rows[:frames])) for name, rows in ordered.items()})
