"""Drone-vs-Bird: videos, each with a text file of `frame count [left top width height class]...` lines."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.data.dataset import UNSPLIT, Footage
from bench.data.labels import Box, Context, Labelled, Reading, first_row, read_rows, whole_number
from bench.data.lists import by_lists, find_lists
from bench.data.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, printable, split_in, tidy
from bench.data.pairs import NOT_LABELS, Pair
from bench.data.tree import File, Tree
from bench.errors import InputError, gathering
from bench.files import check_outside
from bench.threads import thread_count


class _Clip(NamedTuple):
    split: str
    video: Path
    label: Path
    frames: Sequence[Sequence[Box]]


def find_clips(tree: Tree) -> list[Pair]:
    """Each video that has a label file. In a folder of label files alone, they stand for their videos."""
    videos = tree.with_suffix(*VIDEO_SUFFIXES)
    if not videos:
        return [] if tree.with_suffix(*IMAGE_SUFFIXES) else [Pair(file, file.path) for file in _label_files(tree)]
    texts: dict[str, list[File]] = {}
    for file in tree.with_suffix("txt"):
        texts.setdefault(file.stem, []).append(file)
    clips: dict[str, Pair] = {}
    for video in videos:
        if labels := texts.get(video.stem):
            twin = labels[1] if labels[1:] else clips[video.stem].image if video.stem in clips else None
            if twin:
                raise InputError(f"{video.path}: {twin.path} leaves it unclear which labels are its own. Rename one.")
            clips[video.stem] = Pair(video, labels[0].path)
    return sorted(clips.values(), key=lambda clip: clip.image.stem)


def _label_files(tree: Tree) -> list[File]:
    """The text files of each folder in which one starts as these labels do."""
    texts = [file for file in tree.with_suffix("txt") if file.stem not in NOT_LABELS]
    rows = ((file.folders, first_row(file.path)) for file in texts)
    folders = {f for f, row in rows if row[:1] == ["0"] and row[1:2] == [str((len(row) - 2) / 5).removesuffix(".0")]}
    return [file for file in texts if file.folders in folders]


def read(tree: Tree, pairs: Sequence[Pair], context: Context) -> Reading:
    """Frames at even steps through all the videos together, or every frame where there are labels alone."""
    clips = []
    for split, members in _splits(tree, pairs, context).items():
        for video, label in members:
            with gathering(context.unreadable):
                assert label is not None
                clips.append(_Clip(split, video.path, label, _frames(label)))
    clips.sort(key=lambda clip: clip.video.name)
    lengths = [len(clip.frames) for clip in clips]
    footage = Footage(len(clips), sum(lengths), sum(len(boxes) for clip in clips for boxes in clip.frames))
    splits: dict[str, list[Labelled]] = {clip.split: [] for clip in clips}
    if not tree.with_suffix(*VIDEO_SUFFIXES):
        for clip in clips:
            names = {
                index: clip.label.with_name(f"{clip.label.stem}_{index:06}.jpg") for index in range(len(clip.frames))
            }
            splits[clip.split] += _labelled(clip, names, absent=True)
        return Reading("Drone-vs-Bird", splits, footage=footage)
    check_outside(context.root, context.work)
    with ThreadPoolExecutor(thread_count()) as threads:
        extract = functools.partial(_extracted, context.work / "frames")
        wanted = evenly(lengths, context.choices.video_frames)
        jobs = [threads.submit(extract, clip, indices) for clip, indices in zip(clips, wanted, strict=True)]
        for clip, job in zip(clips, jobs, strict=True):
            with gathering(context.unreadable):
                splits[clip.split] += job.result()
    return Reading("Drone-vs-Bird", splits, footage=footage)


def evenly(lengths: Sequence[int], count: int) -> list[list[int]]:
    """For each video, its share of `count` frames that lie at even steps through all the videos."""
    total = sum(lengths)
    count = min(count, total)
    positions, starts = (2 * np.arange(count) + 1) * total // max(1, 2 * count), np.cumsum([0, *lengths])
    parts = np.split(positions, np.searchsorted(positions, starts[1:-1]))
    return [(part - start).tolist() for part, start in zip(parts, starts[:-1], strict=False)]


def _splits(tree: Tree, pairs: Sequence[Pair], context: Context) -> dict[str, list[Pair]]:
    splits: dict[str, list[Pair]] = {}
    if lists := find_lists(tree):
        splits = by_lists(pairs, lambda pair: pair.image.path, lists)
    for pair in pairs if not lists else ():
        split = next(filter(None, map(split_in, reversed(pair.image.folders))), UNSPLIT)
        splits.setdefault(split, []).append(pair)
    if "train" in splits:
        splits.pop(UNSPLIT, None)
    used = {path for members in splits.values() for video, label in members for path in (video.path, label)}
    for video in tree.with_suffix(*VIDEO_SUFFIXES):
        context.irregularities.add("unused_file", video.path, video.path not in used)
    labels = {pair.label for pair in pairs}
    for file in _label_files(tree):
        context.irregularities.add("no_image", file.path, file.path not in labels)
    return splits


def _frames(path: Path) -> list[list[Box]]:
    rows = sorted(read_rows(path, "Drone-vs-Bird text", _line), key=lambda row: row[0])
    for expected, (number, _) in enumerate(rows):
        if number != expected:
            cause = f"no line for frame {expected}" if number > expected else f"a line too many for frame {number}"
            raise InputError(f"{path}: has {cause}. It needs one for each frame, counted from 0.")
    return [boxes for _, boxes in rows]


def _line(row: list[str]) -> tuple[int, list[Box]]:
    if len(row) < 2 or len(row) != 2 + 5 * whole_number(row[1]):
        raise ValueError("a line is `frame count`, and then `left top width height class` that many times.")
    boxes = []
    for start in range(2, len(row), 5):
        left, top, width, height = map(float, row[start : start + 4])
        boxes.append(Box(tidy(row[start + 4]), left, top, width, height))
    return whole_number(row[0]), boxes


def _extracted(cache: Path, clip: _Clip, wanted: Sequence[int]) -> list[Labelled]:
    from bench.data.video import extract_frames  # FFmpeg is slow to load, and most datasets do without

    paths, length = extract_frames(clip.video, wanted, cache)
    if length != len(clip.frames):
        raise InputError(
            f"{clip.video}: has {length} frames, but {clip.label.name} labels {len(clip.frames)}, so boxes may be on "
            "the wrong frames. Mend the label file, or remove it to leave the video out."
        )
    return _labelled(clip, paths, absent=False)


def _labelled(clip: _Clip, paths: dict[int, Path], absent: bool) -> list[Labelled]:
    video, name = clip.video, printable(clip.video.stem)
    return [
        Labelled(image=path, boxes=clip.frames[index], source=clip.label, group=name, video=video, absent=absent)
        for index, path in paths.items()
    ]
