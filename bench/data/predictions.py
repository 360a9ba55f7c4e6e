"""Another detector's COCO results file, matched to a split's frames and classes."""

import functools
import itertools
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
    """`file_name` decides the image where it is given. `image_id` is a COCO dataset's id, or else the file's stem."""
    frames = dataset.split(split).frames
    by_id = {str(frame.coco_id): [index] for index, frame in enumerate(frames) if frame.coco_id is not None}
    names = Names(frame.path for frame in frames)

    @functools.cache
    def locate(file_name: str | None, image_id: int | str | None) -> int:
        name = file_name or image_id
        if name is None:
            raise InputError(f"{path}: a detection has neither `image_id` nor `file_name`.")
        if not file_name and by_id and (isinstance(name, int) or name in by_id):
            found = by_id.get(str(name), [])
        else:
            found = names.find(name)
        if len(found) != 1:
            raise InputError(
                f"{path}: {name!r} is not one image of the {split} split of {dataset.root}. "
                "Check --split (`all` is the whole of a folder with no splits), or give each detection a `file_name`."
            )
        return found[0]

    rows = _parse(path)
    boxes = np.fromiter(itertools.chain.from_iterable(map(attrgetter("bbox"), rows)), np.float64).reshape(-1, 4)
    scores = np.fromiter(map(attrgetter("score"), rows), np.float64)
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise InputError(f"{path}: a box or a score is not a finite number.")
    if (boxes[:, 2:] < 0).any():
        raise InputError(f"{path}: a box has a negative size. `bbox` is [left, top, width, height] in pixels.")
    places = np.fromiter(itertools.starmap(locate, map(attrgetter("file_name", "image_id"), rows)), np.int64)
    with reading(path, "JSON"):
        categories = np.fromiter(map(attrgetter("category_id"), rows), np.int64)
    return Detections(places, boxes, scores, _labels(path, dataset, split, categories, first_category))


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
            f"{known}. Renumber them, or give --first-category."
        )
    if len(fitting) > 1 and len(used):
        raise InputError(f"{path}: its category ids {used.tolist()} may count from 0 or 1. Give --first-category.")
    return np.array([fitting[0][category] for category in used], dtype=np.int64)[inverse]
