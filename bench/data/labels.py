"""Labels as a reader found them, and the rules that turn them into a `Dataset` for every format alike."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import ExifTags, Image

from bench.data.dataset import Dataset, Frame, Split
from bench.errors import InputError, refuse_all
from bench.files import reading

T = TypeVar("T")
U = TypeVar("U")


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
    group: str | None = None
    coco_id: int | None = None


@dataclass(frozen=True)
class Reading:
    splits: dict[str, list[Labelled]]
    classes: Sequence[str] | None = None  # None: the names that occur, in alphabetical order
    category_ids: Sequence[int] | None = None
    irregularities: Counter[str] = field(default_factory=Counter)


def each(read: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """`read` applied to every item, with all the failures reported together."""
    results, problems = [], []
    for item in items:
        try:
            results.append(read(item))
        except InputError as error:
            problems.append(str(error))
    refuse_all(problems)
    return results


def each_split(read: Callable[[T], U], splits: Mapping[str, Sequence[T]]) -> dict[str, list[U]]:
    """`each` over all the splits at once, so that one error names the failures of every split."""
    results = iter(each(read, [item for items in splits.values() for item in items]))
    return {name: [next(results) for _ in items] for name, items in splits.items()}


def image_size(path: Path) -> tuple[int, int]:
    """(width, height) after EXIF rotation, from the header alone."""
    try:
        with reading(path, "an image"), Image.open(path) as image:
            # The base method: PNG's own decodes the whole image to look for late metadata.
            turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if turned and image.format != "TIFF" else image.size
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: {error}") from None


def assemble(root: Path, found: Reading) -> Dataset:
    """Apply the rules for irregular labels, and count each use."""
    counts = found.irregularities
    classes = found.classes
    if classes is None:
        names = {box.name for items in found.splits.values() for item in items for box in item.boxes or ()}
        classes = list({name.casefold(): name for name in sorted(names, key=lambda n: (n.casefold(), n))}.values())
    index = {name.casefold(): number for number, name in enumerate(classes)}
    if len(index) < len(classes):
        raise InputError(f"{root}: two classes have the same name, in {list(classes)}. Merge or rename them.")

    homes: dict[Path, str] = {}
    for split, items in found.splits.items():
        for item in items:
            if (home := homes.setdefault(item.image, split)) != split and item.image.exists():
                raise InputError(f"{item.image}: is in both the {home} and the {split} split. It belongs to one.")

    def frame(item: Labelled) -> Frame:
        # Scoring needs no pixels, so declared sizes may stand in for images that are not there.
        width, height = item.size if item.size and not item.image.exists() else image_size(item.image)
        if item.size not in (None, (width, height)):
            raise InputError(
                f"{item.source}: gives {item.image.name} the size {item.size}, but the image is {(width, height)}. "
                "Correct the size, and scale the boxes if the image was resized."
            )
        counts["images without labels, kept as empty"] += item.boxes is None
        kept = []
        for box in item.boxes or ():
            x, y = (width, height) if item.relative else (1, 1)
            box = box._replace(left=box.left * x, top=box.top * y, width=box.width * x, height=box.height * y)
            if not all(map(math.isfinite, box[1:5])):
                raise InputError(f"{item.source}: a box of {item.image.name} is not four finite numbers.")
            if box.width <= 0 or box.height <= 0:
                counts["boxes inverted or with no area, dropped"] += 1
            elif not (-box.width < box.left < width and -box.height < box.top < height):
                counts["boxes outside their image, dropped"] += 1
            else:
                counts["crowd or difficult boxes, ignored"] += box.ignored
                kept.append(box)
        return Frame(
            path=item.image,
            width=width,
            height=height,
            boxes=np.array([box[1:5] for box in kept], dtype=np.float64).reshape(-1, 4),
            labels=np.array([index[box.name.casefold()] for box in kept], dtype=np.int64),
            ignored=np.array([box.ignored for box in kept], dtype=bool),
            areas=np.array([b.width * b.height if b.area is None else b.area for b in kept], dtype=np.float64),
            group=item.group,
            coco_id=item.coco_id,
        )

    return Dataset(
        root=root,
        classes=tuple(classes),
        splits={name: Split(tuple(frames)) for name, frames in each_split(frame, found.splits).items() if frames},
        category_ids=None if found.category_ids is None else tuple(found.category_ids),
        irregularities=dict(+counts),
    )
