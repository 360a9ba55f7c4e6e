"""A dataset's final splits: the given ones as they are, the missing ones made, and a scene for every frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bench.audit.comparer import Comparer
from bench.audit.scenes import Scenes, numbered
from bench.audit.similarity import Indices
from bench.audit.splits import deal
from bench.data.dataset import SPLITS, UNSPLIT, Dataset, Frame, Split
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
    missing = [name for name in SPLITS[1:] if name not in given and "train" in given]
    # Roboflow's names join the copies of one picture, but not the neighbouring frames of a video.
    is_firm = dataset.groups_from != SOURCE_NAMES and all(frame.group is not None for frame in dataset.frames)
    scenes = {
        name: _scenes(dataset, frames, comparer if not is_firm or (missing and name == "train") else None, is_firm)
        for name, frames in given.items()
    }
    homes = {name: [name] * len(frames) for name, frames in given.items()}
    numbers = {name: found.whole for name, found in scenes.items()}
    made_by = unmade = None
    if missing:
        ways = {"scene": scenes["train"].whole, "run of consecutive frames": scenes["train"].runs} if comparer else {}
        if is_firm:
            unit = "video" if dataset.groups_from == "video ids" else "scene"
            ways = {unit: ways.get("scene", scenes["train"].stated), f"{unit} as stated": scenes["train"].stated}
        wanted = {name: getattr(shares, name) * len(given["train"]) for name in missing}
        if dealt := _first_that_works(given["train"], ways, wanted, shares.seed):
            made_by, numbers["train"], homes["train"] = dealt
        else:
            unmade = _why_not(missing, bool(ways))

    splits: dict[str, list[Frame]] = {name: [] for name in SPLITS}
    stated: dict[str, dict[str, Frame]] = {}
    estimated: dict[tuple[str, int], str] = {}
    for name, frames in given.items():
        for frame, home, number in zip(frames, homes[name], numbers[name].tolist(), strict=True):
            fresh = f"scene {len(estimated) + 1}"
            splits[home].append(frame if is_firm else replace(frame, group=estimated.setdefault((name, number), fresh)))
            if frame.group is not None:
                stated.setdefault(frame.group, {}).setdefault(home, frame)
    made = tuple(missing) if made_by else ()
    pool = dataset.categories.get("train", dataset.categories.get(UNSPLIT))
    return Partition(
        dataset=replace(
            dataset,
            splits={name: Split(tuple(frames)) for name, frames in splits.items() if frames},
            categories={
                **dict.fromkeys(("train", *made) if pool is not None else (), pool or {}),
                **dataset.categories,
            },
            groups_from=_origin(dataset.groups_from, is_firm, comparer is not None),
        ),
        shared_groups={group: frames for group, frames in stated.items() if len(frames) > 1},
        made=made,
        made_by=made_by or "",
        unmade=unmade,
    )


def _scenes(dataset: Dataset, frames: Sequence[Frame], comparer: Comparer | None, is_firm: bool) -> Scenes:
    if comparer is None:
        return Scenes(*[numbered([frame.group for frame in frames])] * 3)
    names = [None if is_firm else source_name(frame.path) or dataset.name_of(frame.path).lower() for frame in frames]
    return comparer.scenes(frames, names)


def _first_that_works(
    frames: Sequence[Frame], ways: Mapping[str, Indices], wanted: Mapping[str, float], seed: int
) -> tuple[str, Indices, list[str]] | None:
    # A video's name, so that its split does not depend on which of its frames are sampled.
    names = [tidy(printable((frame.video or frame.path).stem)) for frame in frames]
    targets = [frame.targets for frame in frames]
    for way, scenes in ways.items():
        if homes := deal(scenes, names, targets, wanted, seed):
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


def _origin(stated: str | None, is_firm: bool, has_looked: bool) -> str | None:
    if is_firm or not has_looked:
        return stated
    return f"{stated} and {ESTIMATED}" if stated else ESTIMATED
