"""Scene groups from `groups.csv`."""

import csv
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from bench.data.dataset import Dataset, Frame, Split
from bench.data.folders import SPLIT_NAMES, frame_id, tidy
from bench.data.labels import each
from bench.errors import InputError
from bench.files import read_text

ID_COLUMNS = ("id", "file_name", "image")
GROUP_COLUMNS = ("scene_group", "group", "scene", "video")
NO_VALUE = re.compile(r"|n/a|nan|null|#[a-z/0]+[!?]?", re.IGNORECASE)  # as spreadsheets and scripts leave a gap


def with_groups(dataset: Dataset, path: Path) -> Dataset:
    """Give every frame its group. The `split` column matters only where splits reuse an id."""
    groups = _read(path)

    def grouped(entry: tuple[str, Frame]) -> Frame:
        split, frame = entry
        rows = groups[frame_id(frame.path.name)]
        found = {group for home, group in rows if home in SPLIT_NAMES[split]} or {group for _, group in rows}
        if len(found) != 1:
            cause = "several groups" if found else "no group"
            raise InputError(f"{path}: gives the {split} image {frame.path.name} {cause}. It needs exactly one.")
        return replace(frame, group=found.pop())

    splits = {name: each(grouped, [(name, f) for f in split.frames]) for name, split in dataset.splits.items()}
    return replace(dataset, splits={name: Split(tuple(frames)) for name, frames in splits.items()})


def _read(path: Path) -> defaultdict[str, list[tuple[str, str]]]:
    """Frame id -> its (split, group) rows."""
    lines = read_text(path).splitlines()
    for start, line in enumerate(lines):
        for delimiter in ",;\t":
            header = ["_".join(cell.lower().split()) for cell in next(csv.reader([line], delimiter=delimiter), [])]
            columns = [next((name for name in names if name in header), "") for names in (ID_COLUMNS, GROUP_COLUMNS)]
            if all(columns):
                groups = defaultdict(list)
                for row in csv.DictReader(
                    lines[start + 1 :], header, restval="", delimiter=delimiter, skipinitialspace=True
                ):
                    if not NO_VALUE.fullmatch(group := tidy(row[columns[1]])):
                        groups[frame_id(row[columns[0]])].append((row.get("split", "").strip().lower(), group))
                return groups
    raise InputError(f"{path}: needs a header row with the columns `id` and `scene_group`.")
