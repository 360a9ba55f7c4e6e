"""AP with each scene left out in turn, from one matching: what an interval over scenes needs."""

from collections.abc import Callable, Sequence

import numpy as np

from bench.data.dataset import Split
from bench.data.detections import Detections
from bench.measure.matching import IOU_THRESHOLDS, Floats, Indices, Overlaps, Ranking, Truth, coco_rankings
from bench.measure.ultralytics_rules import RECALLS, corners, paper_area, paper_rankings
from bench.store.scores import MAX_BLOCKS, LeftOut

SMALL_AREA = 32**2

Areas = Callable[[Ranking, Indices, Indices], Floats]


def blocks_of(split: Split) -> Indices:
    """Each frame's scene, numbered from 0. A frame without one is a scene of its own."""
    numbers = [-1 - index if number is None else number for index, number in enumerate(split.group_numbers)]
    return np.unique(numbers, return_inverse=True)[1] % MAX_BLOCKS


def left_out(truth: Truth, detections: Detections, pairs: Overlaps, blocks: Indices) -> LeftOut:
    """`detections` are ranked."""

    def coco(largest: float) -> Floats:
        rankings = (coco_rankings(truth, detections, pairs, iou, largest) for iou in IOU_THRESHOLDS)
        return np.array([without_each(each, blocks) for each in rankings])

    every, paper = coco(np.inf), paper_rankings(truth, detections, pairs)
    theirs = np.array([without_each(paper, blocks, _paper_areas(column)) for column in range(len(IOU_THRESHOLDS))])
    figures = {"ap50": every[0], "ap": every.mean(0), "ap_small": coco(SMALL_AREA).mean(0)}
    figures |= {"ap50_ultralytics": theirs[0], "ap_ultralytics": theirs.mean(0)}
    defined = {name: values.round(8).tolist() for name, values in figures.items() if not np.isnan(values).any()}
    return LeftOut(frames=np.bincount(blocks).tolist(), figures=defined)


def without_each(rankings: Sequence[Ranking], blocks: Indices, areas: Areas | None = None) -> Floats:
    """(blocks,) the mean AP of the classes that still have a target, on 0-100. NaN where none has."""
    total, classes = np.zeros((2, blocks.max() + 1))
    for ranking in rankings:
        targets = ranking.targets - np.bincount(blocks[ranking.target_frames], minlength=len(total))
        total += np.where(targets > 0, (areas or _coco_areas)(ranking, blocks, targets.clip(1)), 0)
        classes += targets > 0
    return 100 * total / np.where(classes > 0, classes, np.nan)


def _up_to(places: Indices, rows: Indices, ranking: Ranking, blocks: Indices) -> Indices:
    """(blocks, places) how many of a ranking's `rows` come at or before each place and are not in that block."""
    shape = (blocks.max() + 1, len(places) + 1)
    cells = blocks[ranking.frames[rows]] * shape[1] + np.searchsorted(places, rows)
    own = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)[:, :-1].cumsum(1)
    return own.sum(0) - own


def _coco_areas(ranking: Ranking, blocks: Indices, targets: Indices) -> Floats:
    places = np.flatnonzero(ranking.hits)
    found = _up_to(places, places, ranking, blocks)
    counted = _up_to(places, np.arange(places.max(initial=-1) + 1), ranking, blocks)
    # The best precision from each hit on. The last column is for a recall that is never reached.
    envelope = np.zeros((len(targets), len(places) + 1))
    envelope[:, -2::-1] = np.maximum.accumulate((found / counted.clip(1))[:, ::-1], axis=1)
    # The hits that each recall needs, rounded just as a comparison of the two floats would.
    needed = np.floor(RECALLS * targets[:, None]).astype(np.int64)
    needed += needed / targets[:, None] < RECALLS
    # Rows are set apart by an offset, so that one search serves them all.
    rows, offsets = np.arange(len(targets))[:, None], np.arange(len(targets))[:, None] * (ranking.targets + 2)
    columns = np.searchsorted((found + offsets).ravel(), needed + offsets) - rows * len(places)
    return envelope[rows, columns].mean(1)


def _paper_areas(column: int) -> Areas:
    def areas(ranking: Ranking, blocks: Indices, targets: Indices) -> Floats:
        places = corners(ranking)
        found = _up_to(places, np.flatnonzero(ranking.hits[:, column]), ranking, blocks)
        counted = _up_to(places, np.arange(len(ranking.scores)), ranking, blocks)
        return np.array([paper_area(*row) for row in zip(found, counted, targets, strict=True)])

    return areas
