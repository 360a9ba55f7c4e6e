"""A dataset's final splits: the given ones as they are, the missing ones made, and a scene for every frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bench.audit.comparer import Comparer
from bench.audit.scenes import Scenes, clips_by_name, numbered
from bench.audit.similarity import Indices
from bench.audit.splits import deal
from bench.data.dataset import SPLITS, UNSPLIT, VIDEO_IDS, Dataset, Frame, Split
from bench.data.groups import SOURCE_NAMES, source_name
from bench.data.names import printable, tidy
from bench.suite.choices import Shares

ESTIMATED = "the images, as estimated"


@dataclass(frozen=True, kw_only=True)
class Partition:
    dataset: Dataset
    shared_groups: Mapping[str, Mapping[str, Frame]]  # stated groups in several splits, with a frame from each
    made: tuple[str, ...] = ()  # the splits that were taken out of the training images
    made_by: str = ""
    unmade: str | None = None  # why the missing splits could not be made

    @cached_property
    def lists(self) -> dict[str, str]:
        """Where splits were made, the text of a list for each: of images, or of the videos that they are from."""
        names = {
            name: dict.fromkeys(self.dataset.name_of(frame.video or frame.path) for frame in split.frames)
            for name, split in self.dataset.splits.items()
            if self.made
        }
        return {name: "".join(f"{line}\n" for line in lines) for name, lines in names.items()}


def partition(dataset: Dataset, comparer: Comparer | None, shares: Shares) -> Partition:
    """`comparer` is None where there are no images to look at."""
    given = {"train" if name == UNSPLIT else name: split.frames for name, split in dataset.splits.items()}
    missing = tuple(name for name in SPLITS[1:] if name not in given and "train" in given)
    grouping = _Grouping(dataset, comparer)
    scenes = {name: grouping.scenes(frames, bool(missing) and name == "train") for name, frames in given.items()}
    homes = {name: [name] * len(frames) for name, frames in given.items()}
    numbers = {name: found.clips for name, found in scenes.items()}
    made_by, ways = "", grouping.ways(scenes["train"]) if missing else []
    if dealt := _first_that_works(given.get("train", ()), ways, missing, shares):
        made_by, numbers["train"], homes["train"] = dealt

    splits: dict[str, list[Frame]] = {name: [] for name in SPLITS}
    stated: dict[str, dict[str, Frame]] = {}
    estimated: dict[tuple[str, int], str] = {}
    for name, frames in given.items():
        for frame, home, number in zip(frames, homes[name], numbers[name].tolist(), strict=True):
            scene = estimated.setdefault((name, number), f"scene {len(estimated) + 1}")
            splits[home].append(frame if grouping.is_firm else replace(frame, group=scene))
            if frame.group is not None:
                stated.setdefault(frame.group, {}).setdefault(home, frame)
    ids = dataset.categories.get("train") or dataset.categories.get(UNSPLIT)
    return Partition(
        dataset=replace(
            dataset,
            splits={name: Split(tuple(frames)) for name, frames in splits.items() if frames},
            categories={**dict.fromkeys(("train", *missing), ids), **dataset.categories} if ids else dataset.categories,
            groups_from=grouping.origin,
        ),
        shared_groups={group: frames for group, frames in stated.items() if len(frames) > 1},
        made=missing if dealt else (),
        made_by=made_by,
        unmade=_why_not(missing, bool(ways)) if missing and not dealt else None,
    )


@dataclass(frozen=True)
class _Grouping:
    dataset: Dataset
    comparer: Comparer | None

    @cached_property
    def is_firm(self) -> bool:
        """Whether the stated groups need no estimate. Roboflow's join a picture's copies, but not a video's frames."""
        return self.dataset.groups_from != SOURCE_NAMES and all(f.group is not None for f in self.dataset.frames)

    @property
    def origin(self) -> str | None:
        stated = self.dataset.groups_from
        return stated if self.is_firm or not self.comparer else " and ".join(filter(None, [stated, ESTIMATED]))

    @cached_property
    def _names(self) -> dict[Frame, str]:
        frames = () if self.is_firm else self.dataset.frames
        return {frame: source_name(frame.path) or self.dataset.name_of(frame.path).lower() for frame in frames}

    @cached_property
    def _clips(self) -> dict[Frame, str | None]:
        return dict(zip(self._names, clips_by_name(list(self._names.values())), strict=True))

    def scenes(self, frames: Sequence[Frame], to_split: bool) -> Scenes:
        if self.comparer is None or (self.is_firm and not to_split):
            return Scenes(*[numbered([frame.group for frame in frames])] * len(Scenes._fields))
        return self.comparer.scenes(frames, list(map(self._names.get, frames)), list(map(self._clips.get, frames)))

    def ways(self, scenes: Scenes) -> list[tuple[str, Indices]]:
        """What may be dealt out whole, and its name, from the safest on."""
        if self.is_firm:
            unit = "video" if self.dataset.groups_from == VIDEO_IDS else "scene"
            return [(unit, scenes.whole), (f"{unit} as stated", scenes.stated)]
        ways = [("scene", scenes.clips), ("scene", scenes.whole), ("run of consecutive frames", scenes.runs)]
        return ways if self.comparer else []


def _first_that_works(
    frames: Sequence[Frame], ways: Sequence[tuple[str, Indices]], missing: Sequence[str], shares: Shares
) -> tuple[str, Indices, list[str]] | None:
    wanted = {name: getattr(shares, name) * len(frames) for name in missing}
    for way, scenes in ways:
        # A video's name, so that the order does not depend on which of its frames are sampled.
        names = [tidy(printable((frame.video or frame.path).stem)) for frame in frames]
        if homes := deal(scenes, names, [frame.targets for frame in frames], wanted, shares.seed):
            return way, scenes, homes
    return None


def _why_not(missing: Sequence[str], could_try: bool) -> str:
    cause = (
        f"the training images show fewer than {len(missing) + 1} different scenes with a labelled box, and frames of "
        "one scene are never put in two splits"
        if could_try
        else "scenes cannot be told apart without the images"
    )
    return (
        f"has no {' or '.join(missing)} split, and none can be made: {cause}. "
        "Add other footage, or give the scenes in groups.csv, or give the splits."
    )
