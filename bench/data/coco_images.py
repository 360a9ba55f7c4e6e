"""Finding the images of a COCO file, whose `file_name` may start at any folder or be the exporter's own path."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.data.names import SPLIT_BY_NAME, shared_tail, split_in, steps
from bench.data.tree import File
from bench.errors import InputError

Folder = tuple[str, ...]


def locate(path: Path, split: str, names: Mapping[int, str], images: Sequence[File]) -> dict[int, Path]:
    """Those of `names` that are there, by their id. `path` is the COCO file."""
    found = _by_folder(names, images)
    # Where no name is in two folders, as with one file for images that are sorted into many, each is where it is.
    anywhere = {number: image for members in found.values() for number, image in members.items()}
    if len(anywhere) == sum(map(len, found.values())):
        return anywhere

    def fit(folder: Folder) -> tuple[bool, bool, int, bool, int]:
        splits = set(map(split_in, folder)) - {None}
        return split in splits, not splits, len(found[folder]), "images" in folder, -len(folder)

    best, second, *_ = sorted(found, key=fit, reverse=True)
    if fit(best) == fit(second):
        raise InputError(
            f"{path}: its images could be those in {'/'.join(best)} or in {'/'.join(second)}. "
            "Put the folder in each `file_name`."
        )
    return found[best]


def _by_folder(names: Mapping[int, str], images: Sequence[File]) -> dict[Folder, dict[int, Path]]:
    """For each folder that names could start at, the images that they then lead to."""
    namesakes = defaultdict(list)
    for image in images:
        namesakes[image.parts[-1]].append(image)
    found: dict[Folder, dict[int, Path]] = defaultdict(dict)
    for number, name in names.items():
        parts = steps(name) or ("",)
        candidates = [image for image in namesakes.get(parts[-1], ()) if not _of_other_splits(image.folders, parts)]
        lengths = [shared_tail(parts, image.parts) for image in candidates]
        longest = max(lengths, default=0)
        for image, length in zip(candidates, lengths, strict=True):
            # Of two files that differ only in case, the one that is spelt as asked.
            if length == longest and (number not in found[image.parts[:-length]] or name.endswith(image.path.name)):
                found[image.parts[:-length]][number] = image.path
    return found


def _of_other_splits(first: Sequence[str], second: Sequence[str]) -> bool:
    ours, theirs = ({SPLIT_BY_NAME[name] for name in names if name in SPLIT_BY_NAME} for names in (first, second))
    return bool(ours and theirs and not ours & theirs)
