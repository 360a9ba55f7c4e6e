"""VisDrone2019-DET labels: a row of `left,top,width,height,score,category,truncation,occlusion` for each box."""

import functools
import itertools
from pathlib import Path

from bench.data.labels import Box, Context, Labelled, Reading, first_row, read_rows, whole_number
from bench.data.pairs import Pairing
from bench.limits import MAX_REGIONS, within

LABEL_FOLDERS = ("annotations",)
REGION, OTHERS = "ignored region", "others"
CLASSES = ("pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus", "motor")
CATEGORIES = dict(enumerate((REGION, *CLASSES, OTHERS)))
COLUMNS = 8  # a YOLO row has an odd number


def recognises(pairing: Pairing) -> bool:
    """By most of its first few files, so that one damaged file is named as such."""
    labels = (pair.label for pairs in pairing.by_folder.values() for pair in pairs if pair.label)
    rows = list(itertools.islice(filter(None, map(first_row, labels)), 9))
    fitting = sum(len(row) == COLUMNS and row[5].isdecimal() for row in rows)
    return fitting > 0 and 2 * fitting >= len(rows)


def read(pairing: Pairing, context: Context) -> Reading:
    splits = pairing.read(pairing.splits(), functools.partial(_labelled, context, pairing.absent), context)
    return Reading("VisDrone", splits, CLASSES, {split: dict(enumerate(CLASSES, start=1)) for split in splits})


def _labelled(context: Context, absent: bool, image: Path, path: Path | None) -> Labelled:
    if path is None:
        return Labelled(image=image, boxes=None, source=image, regions=(), absent=absent)
    rows = read_rows(path, "VisDrone text", _box)
    regions = [box for box in rows if box.name == REGION]
    within(path, "ignored regions", len(regions), MAX_REGIONS)
    context.irregularities.add("other_category", path, sum(box.name == OTHERS for box in rows))
    boxes = [box for box in rows if box.name in CLASSES]
    return Labelled(image=image, boxes=boxes, source=path, regions=regions, absent=absent)


def _box(row: list[str]) -> Box:
    if len(row) != COLUMNS:
        raise ValueError("a row is `left,top,width,height,score,category,truncation,occlusion`.")
    left, top, width, height, score, category = map(whole_number, row[:6])
    if category not in CATEGORIES or score not in (0, 1):
        raise ValueError("the score must be 0 or 1, and the category from 0 to 11.")
    return Box(CATEGORIES[category], left, top, width, height, ignored=score == 0)
