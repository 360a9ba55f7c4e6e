"""Labels as a reader found them, before any rule is applied."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bench.data.dataset import Footage
from bench.data.irregularities import Irregularities
from bench.data.names import fields
from bench.files import read_text, reading
from bench.suite.choices import Choices


class Box(NamedTuple):
    name: str
    left: float
    top: float
    width: float
    height: float
    ignored: bool = False
    area: float | None = None


@dataclass(frozen=True, kw_only=True)
class Labelled:
    image: Path
    boxes: Sequence[Box] | None  # None: the image has no label file
    source: Path  # the file to name in an error
    size: tuple[int, int] | None = None  # as the labels declare it
    relative: bool = False  # the boxes are fractions of the image
    absent: bool = False  # there is no image file. Scoring needs none
    group: str | None = None
    coco_id: int | None = None
    regions: Sequence[Box] | None = None
    video: Path | None = None


@dataclass(frozen=True)
class Reading:
    layout: str
    splits: Mapping[str, Sequence[Labelled]]
    classes: Sequence[str] | None = None  # None: the names that occur, in alphabetical order
    categories: Mapping[str, Mapping[int, str]] = field(default_factory=dict)  # by split, where the format has ids
    footage: Footage | None = None


@dataclass(frozen=True, kw_only=True)
class Context:
    """What all the steps of reading one dataset share."""

    root: Path
    choices: Choices
    work: Path  # for the frames of videos
    irregularities: Irregularities = field(default_factory=Irregularities)
    unreadable: list[str] = field(default_factory=list)  # a message for each file


def read_rows[T](path: Path, kind: str, parse: Callable[[list[str]], T]) -> list[T]:
    """`parse` of the fields of each line that has any. A ValueError is laid at its line."""
    rows = []
    for number, line in enumerate(read_text(path, "a label file").splitlines(), start=1):
        if row := fields(line):
            try:
                rows.append(parse(row))
            except ValueError, OverflowError:
                with reading(path, f"{kind} at line {number}"):
                    raise
    return rows


def first_row(path: Path) -> list[str]:
    """Enough of a text file to tell its format by."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return next(filter(None, map(fields, file.read(4096).splitlines())), [])
    except OSError:
        return []


def whole_number(text: str) -> int:
    if not float(text).is_integer():
        raise ValueError(f"'{text}' must be a whole number.")
    return int(float(text))
