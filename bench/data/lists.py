"""Split lists: text files with an image's id, name or path on each line."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bench.data.dataset import UNSPLIT
from bench.data.names import SPLIT_NAMES, Names
from bench.data.tree import Tree
from bench.errors import InputError, each
from bench.files import read_text

LIST_FOLDERS = ("", "imagesets/main/", "imagesets/", "splits/")
HEADINGS = re.compile(r"(image[ _]?)?(id|name)|image|file([ _]?name)?|path|#.*", re.IGNORECASE)


def find_lists(tree: Tree) -> dict[str, Path]:
    """By split. VOC's `trainval` counts where there is no list for train."""
    found = {
        split: tree.find(*(f"{folder}{name}.txt" for folder in LIST_FOLDERS for name in names))
        for split, names in (*SPLIT_NAMES.items(), ("trainval", ["trainval"]))
    }
    return {split: path for split, path in found.items() if path and not (split == "trainval" and found["train"])}


def listed(path: Path, names: Names) -> set[int]:
    """The indices of what the file lists."""

    def index(entry: tuple[int, str]) -> int | None:
        number, line = entry
        found = names.find(line)
        if not found and HEADINGS.fullmatch(line):
            return None
        if len(found) != 1:
            cause = "several images have that name" if found else "there is no such image"
            mend = "Give its folder too" if found else "Add the image or remove the line"
            raise InputError(f"{path}: line {number} lists '{line[:200]}', but {cause}. {mend}.")
        return found[0]

    lines = enumerate((line.strip().strip(",;").strip() for line in read_text(path, "a list").splitlines()), start=1)
    return {found for found in each(index, [entry for entry in lines if entry[1]]) if found is not None}


def by_lists[T](items: Sequence[T], path_of: Callable[[T], Path], lists: Mapping[str, Path]) -> dict[str, list[T]]:
    """`items` by split, in their own order. Those in no list are left out, unless there is no list for train."""
    names = Names(map(path_of, items))
    members = dict(zip(lists, each(lambda path: listed(path, names), lists.values()), strict=True))
    if "trainval" in members:
        members = {"train": members.pop("trainval") - members.get("val", set())} | members
    homes: dict[int, str] = {}
    for split, indices in members.items():
        for index in sorted(indices):
            if (home := homes.setdefault(index, split)) != split:
                name = path_of(items[index]).name
                raise InputError(f"{lists[split]}: '{name}' is also in the {home} list. An image belongs to one split.")
    splits: dict[str, list[T]] = {}
    for index, item in enumerate(items):
        if index in homes or "train" not in members:
            splits.setdefault(homes.get(index, UNSPLIT), []).append(item)
    return splits
