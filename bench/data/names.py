"""Names and rows as people and spreadsheets write them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

IMAGE_SUFFIXES = frozenset({"jpg", "jpeg", "jfif", "png", "bmp", "tif", "tiff", "webp"})
VIDEO_SUFFIXES = frozenset({"mp4", "mpg", "mpeg", "avi", "mov", "m4v", "mkv", "webm", "mts", "wmv"})
_NAMED_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | {"xml", "txt"}
SPLIT_NAMES = {"train": ("train", "training"), "val": ("val", "valid", "validation"), "test": ("test", "testing")}
SPLIT_BY_NAME = {name: split for split, names in SPLIT_NAMES.items() for name in names}


def tidy(text: object) -> str:
    """A name without full-width forms, or anything invisible at its ends."""
    return unicodedata.normalize("NFKC", str(text)).strip().strip("\0\ufeff\u200b").strip()


def fold(text: object) -> str:
    """A name as it is compared."""
    return tidy(text).casefold()


def steps(path: object) -> tuple[str, ...]:
    """The folded parts of a path that was written on any system."""
    return tuple(part for part in fold(path).strip("\"'").replace("\\", "/").split("/") if part not in ("", ".", ".."))


def printable(name: str) -> str:
    """A file's name, which may not be valid text, as it can be written down."""
    return name.encode(errors="replace").decode()


def slug(text: str) -> str:
    """Text as part of a folder's name."""
    return "-".join(re.findall(r"\w+", text, re.ASCII))[:60]


def split_in(name: str) -> str | None:
    """The one split that a folded name such as `visdrone2019-det-test-dev` or `instances_val2017` speaks of."""
    words = ["train" if word == "trainval" else word for word in re.findall("[a-z]+", name)]
    splits = {SPLIT_BY_NAME[word] for word in words if word in SPLIT_BY_NAME}
    return splits.pop() if len(splits) == 1 else None


def fields(line: str) -> list[str]:
    """A row of numbers and words. A comma separates them unless something else does, and is then a decimal point."""
    line = line.replace('"', "")
    parts = line.replace(";", " ").split()
    if "," not in line:
        return parts
    if len(parts) > 1 and not any(part.startswith(",") or part.endswith(",") for part in parts):
        return [part.replace(",", ".") for part in parts]
    return [part.strip() for part in line.strip().rstrip(", ").split(",")] if line.strip(", \t") else []


def _stem(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem if suffix in _NAMED_SUFFIXES and stem else name


def _id(stem: str) -> str:
    # Leading zeros go, because spreadsheets drop them.
    return (stem.lstrip("0") or "0") if stem.isdecimal() else stem


def shared_tail(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    pairs = list(zip(reversed(first), reversed(second), strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


class Names:
    """Finds files by an id, a file name or a path."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = list(paths)
        self._by_id = defaultdict(list)
        for index, path in enumerate(self._paths):
            self._by_id[_id(_stem(fold(path.name)))].append(index)

    def find(self, text: object) -> list[int]:
        """The indices of the paths that fit `text` best. Folders, zeros and the suffix only decide between several."""
        asked = steps(text) or ("",)
        found = self._by_id.get(_id(_stem(asked[-1])), [])
        if len(found) < 2:
            return found

        def fit(path: tuple[str, ...]) -> tuple[int, bool, bool]:
            return shared_tail(path[:-1], asked[:-1]), _stem(path[-1]) == _stem(asked[-1]), path[-1] == asked[-1]

        fits = [fit(steps(self._paths[index])) for index in found]
        best = max(fits)
        return [index for index, value in zip(found, fits, strict=True) if value == best]
