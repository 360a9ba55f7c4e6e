"""Scene groups that a dataset states: in `groups.csv`, or in the file names of a Roboflow export."""

import csv
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from bench.data.dataset import Dataset, Frame
from bench.data.names import SPLIT_BY_NAME, Names, fold, printable, tidy
from bench.errors import InputError, each
from bench.files import read_text, reading

ID_COLUMNS = ("id", "file_name", "filename", "image", "image_id", "file")
GROUP_COLUMNS = ("scene_group", "group", "scene", "video")
NO_VALUE = re.compile(r"|n/a|nan|null|#[a-z/0]+[!?]?", re.IGNORECASE)  # as spreadsheets and scripts leave a gap
SOURCE_NAMES = "Roboflow's source names"
_FROM_VIDEO = re.compile(r"(.+[_-](?:mp4|mov|avi|mkv|mpg|webm))-t?-?\d+")


def source_name(path: Path) -> str | None:
    """For `<source>_jpg.rf.<hash>.jpg`, what all the augmented copies of one upload share."""
    source, mark, _ = printable(path.name).lower().partition(".rf.")
    return re.sub("[_-](jpe?g|png|bmp|webp)$", "", fold(source)) if mark else None


def with_source_names(dataset: Dataset) -> Dataset:
    def grouped(frame: Frame) -> Frame:
        source = source_name(frame.path)
        return replace(frame, group=video[1] if source and (video := _FROM_VIDEO.fullmatch(source)) else source)

    exported = any(source_name(frame.path) for frame in dataset.frames)
    return replace(dataset.with_frames(grouped), groups_from=SOURCE_NAMES) if exported else dataset


def with_groups(dataset: Dataset, path: Path) -> Dataset:
    """Give every frame its group. The `split` column matters only where splits reuse an id."""
    homes = {frame: split for split, members in dataset.splits.items() for frame in members.frames}
    owners = defaultdict(list)  # a video's name stands for all its frames
    for frame in homes:
        owners[frame.path].append(frame)
        if frame.video:
            owners[frame.video].append(frame)
    names, frames = Names(owners), list(owners.values())
    rows = defaultdict(list)
    for name, split, group in _read(path):
        for index in names.find(name):
            for frame in frames[index]:
                rows[frame].append((split, group))

    def group_of(frame: Frame) -> str:
        found = {group for split, group in rows[frame] if split == homes[frame]} or {group for _, group in rows[frame]}
        if len(found) != 1:
            cause = "several groups" if found else "no group"
            raise InputError(f"{path}: gives the image {dataset.name_of(frame.path)} {cause}. It needs exactly one.")
        return found.pop()

    groups = dict(zip(homes, each(group_of, homes), strict=True))
    return replace(dataset.with_frames(lambda frame: replace(frame, group=groups[frame])), groups_from=path.name)


def _read(path: Path) -> list[tuple[str, str | None, str]]:
    """The id, split and group of each row. Groups that differ only in case are one."""
    lines = read_text(path, "a list").splitlines()
    for start, line in enumerate(lines[:100]):
        for delimiter in ",;\t|":
            with reading(path, "CSV"):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                header = ["_".join(fold(cell).replace("-", " ").split()) for cell in cells]
                image, group = (next((n for n in names if n in header), None) for names in (ID_COLUMNS, GROUP_COLUMNS))
                if image and group:
                    rows = csv.DictReader(
                        lines[start + 1 :], header, restval="", delimiter=delimiter, skipinitialspace=True
                    )
                    return [
                        (row[image], SPLIT_BY_NAME.get(fold(row.get("split", ""))), fold(row[group]))
                        for row in rows
                        if not NO_VALUE.fullmatch(tidy(row[group]))
                    ]
    raise InputError(f"{path}: needs a header row with the columns `id` and `scene_group`.")
