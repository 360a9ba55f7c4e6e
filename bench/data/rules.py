"""The rules that turn any reader's labels into a `Dataset`, for every format alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.data.dataset import SPLITS, UNSPLIT, VIDEO_IDS, Dataset, Frame, Split
from bench.data.headers import Header, read_header
from bench.data.labels import Box, Context, Labelled, Reading
from bench.data.names import fold
from bench.data.regions import in_regions
from bench.errors import InputError, gathering
from bench.limits import MAX_CLASSES, within

ROUNDING = 0.05  # of a pixel: so much overrun comes from writing fractions with few digits
MAX_COORDINATE = 1e9


def assemble(found: Reading, context: Context) -> Dataset:
    """An image or a label that cannot be used is left out, and added to `context.unreadable`."""
    _refuse_shared_images(found)
    classes = _classes(found, context)
    rules = _Rules(context, {fold(name): index for index, name in enumerate(classes)})
    splits: dict[str, list[Frame]] = {name: [] for name in (UNSPLIT, *SPLITS)}
    for name, items in found.splits.items():
        for item in items:
            with gathering(context.unreadable):
                splits[name].append(rules.frame(item))
    every = [item for items in found.splits.values() for item in items]
    return Dataset(
        root=context.root,
        layout=found.layout,
        classes=tuple(classes),
        splits={name: Split(tuple(frames)) for name, frames in splits.items() if frames},
        categories={
            split: {number: rules.index[fold(name)] for number, name in names.items()}
            for split, names in found.categories.items()
        },
        groups_from=VIDEO_IDS if any(item.group is not None for item in every) else None,
        footage=found.footage,
        has_images=not all(item.absent for item in every),
        irregularities=context.irregularities,
        ambiguities=tuple(rules.ambiguities),
    )


def _refuse_shared_images(found: Reading) -> None:
    homes: dict[Path, str] = {}
    for split in (UNSPLIT, *SPLITS):
        for item in found.splits.get(split, ()):
            if not item.absent and (home := homes.setdefault(item.image, split)) != split:
                raise InputError(
                    f"{item.image}: is in both the {home} and the {split} split. It belongs to one. "
                    f"Where no {split} split is given, one is made."
                )


def _classes(found: Reading, context: Context) -> list[str]:
    """One spelling of each name."""
    sources = {box.name: item.source for items in found.splits.values() for item in items for box in item.boxes or ()}
    names = sorted(sources, key=lambda name: (fold(name), name)) if found.classes is None else found.classes
    classes = {fold(name): name for name in names}
    within(context.root, "classes", len(classes), MAX_CLASSES)
    for name in dict.fromkeys([*names, *sources]):
        context.irregularities.add("class_case", sources.get(name, context.root), name != classes[fold(name)])
    return list(classes.values())


@dataclass(frozen=True)
class _Rules:
    context: Context
    index: Mapping[str, int]
    ambiguities: list[str] = field(default_factory=list)

    def frame(self, item: Labelled) -> Frame:
        count = self.context.irregularities.add
        header = Header(*item.size or (0, 0)) if item.absent else read_header(item.image)
        for kind in header.irregularities:
            count(kind, item.image)
        count("no_label", item.image, item.boxes is None)
        for box in (*(item.boxes or ()), *(item.regions or ())):
            if not all(abs(value) < MAX_COORDINATE for value in (*box[1:5], box.area or 0)):
                raise InputError(f"{item.source}: a box of {item.image.name} is not four finite numbers.")
        boxes = [box for box in self._in_pixels(item, header) if self._is_usable(box, item.source, header)]
        regions = None if item.regions is None else _array(item.regions)
        if regions is not None:
            inside = in_regions(_array(boxes), regions, header.width, header.height)
            boxes = [box for box, dropped in zip(boxes, inside, strict=True) if not dropped]
            count("ignored_region", item.source, len(regions))
            count("in_ignored_region", item.source, int(inside.sum()))
        labels = [self.index[fold(box.name)] for box in boxes]
        count("ignored", item.source, sum(box.ignored for box in boxes))
        count("repeated_box", item.source, len(boxes) - len({(fold(box.name), *box[1:5]) for box in boxes}))
        return Frame(
            path=item.image,
            width=header.width,
            height=header.height,
            boxes=_array(boxes),
            labels=np.array(labels, dtype=np.int64),
            ignored=np.array([box.ignored for box in boxes], dtype=bool),
            areas=np.array([b.width * b.height if b.area is None else b.area for b in boxes], dtype=np.float64),
            group=item.group,
            coco_id=item.coco_id,
            regions=regions,
            video=item.video,
        )

    def _in_pixels(self, item: Labelled, header: Header) -> Sequence[Box]:
        boxes, (width, height) = item.boxes or (), header[:2]
        if item.relative:
            return [_scaled(box, width, height) for box in boxes]
        if item.size is None or item.size == (width, height):
            return boxes
        self.context.irregularities.add("declared_size", item.source)
        # The image may have been resized or turned since it was labelled, or a converter may have guessed its size.
        if boxes and self.context.choices.boxes_in is None:
            self.ambiguities.append(
                f"{item.source}: gives {item.image.name} the size {item.size}, but the image is {(width, height)}. "
                "Correct it, or say whose pixels the boxes are in: `--read boxes_in=image` or `boxes_in=declared`."
            )
        if self.context.choices.boxes_in != "declared":
            return boxes
        if header.orientation > 4 and item.size == (height, width):
            return [_turned(box, header) for box in boxes]
        return [_scaled(box, width / item.size[0], height / item.size[1]) for box in boxes]

    def _is_usable(self, box: Box, source: Path, header: Header) -> bool:
        width, height = header.width or math.inf, header.height or math.inf
        right, bottom = box.left + box.width, box.top + box.height
        if min(box.width, box.height) <= 0:
            kind = "inverted" if min(box.width, box.height) < 0 else "no_area"
        elif min(right, bottom, width - box.left, height - box.top) <= 0:
            kind = "outside"
        elif min(box.left, box.top, width - right, height - bottom) < -ROUNDING:
            kind = "overrun"
        else:
            return True
        self.context.irregularities.add(kind, source)
        return kind == "overrun"


def _array(boxes: Sequence[Box]) -> np.ndarray:
    return np.array([box[1:5] for box in boxes], dtype=np.float64).reshape(-1, 4)


def _scaled(box: Box, x: float, y: float) -> Box:
    area = None if box.area is None else box.area * x * y
    return Box(box.name, box.left * x, box.top * y, box.width * x, box.height * y, box.ignored, area)


def _turned(box: Box, header: Header) -> Box:
    """From the stored pixels to those that EXIF orientations 5 to 8 show."""
    left = header.width - box.top - box.height if header.orientation in (6, 7) else box.top
    top = header.height - box.left - box.width if header.orientation in (7, 8) else box.left
    return box._replace(left=left, top=top, width=box.height, height=box.width)
