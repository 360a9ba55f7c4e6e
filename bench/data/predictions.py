"""Another detector's COCO results file, matched to a split's frames and classes."""

import itertools
from collections import defaultdict
from operator import attrgetter
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from bench.data.dataset import Dataset
from bench.data.detections import Detections
from bench.data.names import Names
from bench.errors import InputError
from bench.files import read_text, reading
from bench.measure.matching import Truth, overlaps

MIN_BOXES_TO_TELL = 10
FIRST = "--first-category (in a suite, `first_category`)"

Reference = tuple[str | None, int | str | None]  # `file_name` and `image_id`


class _Result(msgspec.Struct, gc=False):
    """A file may hold millions, so this is parsed by msgspec and not by json and pydantic."""

    category_id: int
    bbox: tuple[float, float, float, float]
    score: float
    image_id: int | str | None = None
    file_name: str | None = None


def _parse(path: Path) -> list[_Result]:
    with reading(path, "JSON"):
        try:
            return msgspec.json.decode(read_text(path, "JSON"), type=list[_Result], strict=False)
        except msgspec.DecodeError as error:
            raise InputError(
                f"{path}: {error}. It must be a JSON list of detections, each with `image_id` or `file_name`, and "
                "`category_id`, `bbox` and `score` in finite numbers (NaN is not JSON)."
            ) from None


def read_predictions(path: Path, dataset: Dataset, split: str, first_category: int | None = None) -> Detections:
    """`file_name` decides the image where it is given. `image_id` is a COCO dataset's id, or the file's stem."""
    rows, frames = _parse(path), dataset.split(split)
    boxes = np.fromiter(itertools.chain.from_iterable(map(attrgetter("bbox"), rows)), np.float64).reshape(-1, 4)
    scores = np.fromiter(map(attrgetter("score"), rows), np.float64)
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise InputError(f"{path}: a box or a score is not a finite number.")
    numbers: dict[Reference, int] = defaultdict(itertools.count().__next__)
    references = np.fromiter(map(numbers.__getitem__, map(attrgetter("file_name", "image_id"), rows)), np.int64)
    readings = [places[references] for places in _readings(path, dataset, split, list(numbers))]
    _check_form(path, boxes, np.array([[f.width, f.height] for f in frames.frames])[readings[0]])
    with reading(path, "JSON"):
        categories = np.fromiter(map(attrgetter("category_id"), rows), np.int64)
    labels = _labels(path, dataset, split, categories, first_category)
    found = [Detections(places, boxes, scores, labels) for places in readings]
    # The wrong reading puts boxes in other images, where they meet a target only by chance.
    return max(found, key=lambda each: overlaps(Truth.of(frames), each).iou.sum()) if found[1:] else found[0]


def _readings(path: Path, dataset: Dataset, split: str, references: list[Reference]) -> list[NDArray[np.int64]]:
    """The frame of each reference, taking ids for COCO's and then for stems, as Ultralytics writes them.

    There is one reading unless both fit the whole file and disagree.
    """
    frames = dataset.split(split).frames
    by_id = {str(frame.coco_id): [index] for index, frame in enumerate(frames) if frame.coco_id is not None}
    names = Names(frame.path for frame in frames)

    def locate(file_name: str | None, image_id: int | str | None, as_id: bool) -> list[int]:
        if (name := file_name or image_id) is None:
            raise InputError(f"{path}: a detection has neither `image_id` nor `file_name`.")
        if as_id and not file_name and (isinstance(name, int) or name in by_id):
            return by_id.get(str(name), [])
        return names.find(name)

    tries = [[locate(*each, as_id) for each in references] for as_id in ([True, False] if by_id else [False])]
    whole = dict.fromkeys(tuple(found[0] for found in one) for one in tries if all(len(found) == 1 for found in one))
    if not whole:
        best = max(tries, key=lambda one: sum(len(found) == 1 for found in one))
        file_name, image_id = next(each for each, found in zip(references, best, strict=True) if len(found) != 1)
        raise InputError(
            f"{path}: {file_name or image_id!r} is not one image of the {split} split of {dataset.root}. Check that "
            "the file is of that split (`--split all` is the whole of a folder with none), or give each detection a "
            "`file_name`."
        )
    return [np.array(places, dtype=np.int64) for places in whole]


def _check_form(path: Path, boxes: NDArray[np.float64], sizes: NDArray[np.int64]) -> None:
    """Boxes in another form would score next to nothing, without an error."""
    corner, sides = boxes[:, :2], boxes[:, 2:]
    if (sides < 0).any():
        cause = "a box has a negative size"
    elif 0 < boxes.max(initial=0) <= 1.5:
        cause = "its boxes are fractions of the image"
    elif (
        len(boxes) >= MIN_BOXES_TO_TELL
        and (sides >= corner).all()
        and (corner + sides > 1.2 * sizes).any()
        and (sides <= sizes).all()
    ):
        cause = "its boxes seem to be two corners"
    else:
        return
    raise InputError(f"{path}: {cause}. `bbox` is [left, top, width, height] in pixels.")


def _labels(
    path: Path, dataset: Dataset, split: str, categories: NDArray[np.int64], first: int | None
) -> NDArray[np.int64]:
    used, inverse = np.unique(categories, return_inverse=True)
    if first is None and split in dataset.categories:
        numberings = [dataset.categories[split]]
    else:
        starts = (0, 1) if first is None else (first,)
        numberings = [{start + index: index for index in range(len(dataset.classes))} for start in starts]
    fitting = [ids for ids in numberings if set(used.tolist()) <= set(ids)]
    if not fitting:
        known = " or ".join(str(sorted(ids, key=ids.__getitem__)) for ids in numberings)
        raise InputError(
            f"{path}: has the category ids {used.tolist()}, but the classes {list(dataset.classes)} are numbered "
            f"{known}. Renumber them, or give {FIRST}."
        )
    if len(fitting) > 1 and len(used):
        raise InputError(f"{path}: its category ids {used.tolist()} may count from 0 or 1. Give {FIRST}.")
    return np.array([fitting[0][category] for category in used], dtype=np.int64)[inverse]
