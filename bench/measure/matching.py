"""Which detections hit a target, and the precision and recall that follow."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.data.dataset import Split
from bench.data.detections import Detections
from bench.data.regions import in_regions

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


class Truth(NamedTuple):
    """A split's boxes as columns, in frame order."""

    frames: Indices
    boxes: Floats
    labels: Indices
    ignored: NDArray[np.bool_]
    areas: Floats

    @classmethod
    def of(cls, split: Split) -> "Truth":
        frames = np.repeat(np.arange(len(split)), [len(frame.boxes) for frame in split.frames])
        return cls(frames, *(np.concatenate([getattr(f, name) for f in split.frames]) for name in cls._fields[1:]))


class Overlaps(NamedTuple):
    """The pairs of a detection and a true box of its frame and class that overlap by at least 0.5."""

    detection: Indices
    target: Indices
    iou: Floats  # against an ignored box, the share of the detection that lies inside it

    def where(self, kept: NDArray[np.bool_]) -> "Overlaps":
        return Overlaps(self.detection[kept], self.target[kept], self.iou[kept])


class Ranking(NamedTuple):
    """One class's detections, best first."""

    scores: Floats
    hits: NDArray[np.bool_]  # (N,), or (N, thresholds)
    targets: int


def ranked(detections: Detections, cap: int, per_class: bool = True) -> Detections:
    """Best first, ties in frame order, and at most `cap` for each frame and class: COCO's order and cap."""
    detections = detections[np.lexsort((detections.frames, -detections.scores))]
    cells = detections.frames * (detections.labels.max(initial=0) + 1) + detections.labels * per_class
    if np.bincount(cells).max(initial=0) <= cap:
        return detections
    order = np.argsort(cells, kind="stable")
    place = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return detections[np.sort(order[place < cap])]


def admitted(split: Split, detections: Detections, cap: int) -> Detections:
    """Those that are scored. VisDrone drops the ones in its ignored regions, and its cap is over all classes."""
    if not split.is_visdrone:
        return detections
    kept, order = np.ones(len(detections), dtype=bool), np.argsort(detections.frames, kind="stable")
    starts = np.searchsorted(detections.frames[order], np.arange(1, len(split)))
    for frame, rows in zip(split.frames, np.split(order, starts), strict=True):
        if frame.regions is not None:
            kept[rows] = ~in_regions(detections.boxes[rows], frame.regions, frame.width, frame.height)
    return ranked(detections[kept], cap, per_class=False)


def overlaps(truth: Truth, detections: Detections) -> Overlaps:
    counts = np.bincount(truth.frames, minlength=detections.frames.max(initial=0) + 1)
    first, available = (counts.cumsum() - counts)[detections.frames], counts[detections.frames]
    found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    # One pass for the n-th box of every frame, so memory does not grow with the product of the two counts.
    for place in range(available.max(initial=0)):
        rows = np.flatnonzero(available > place)
        rows = rows[detections.labels[rows] == truth.labels[first[rows] + place]]
        targets = first[rows] + place
        (x1, y1, w1, h1), (x2, y2, w2, h2) = detections.boxes[rows].T, truth.boxes[targets].T
        across = (np.minimum(x1 + w1, x2 + w2) - np.maximum(x1, x2)).clip(0)
        shared = across * (np.minimum(y1 + h1, y2 + h2) - np.maximum(y1, y2)).clip(0)
        union = np.where(truth.ignored[targets], w1 * h1, w1 * h1 + w2 * h2 - shared)
        iou = np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)
        found.append((rows[iou >= 0.5], targets[iou >= 0.5], iou[iou >= 0.5]))
    return Overlaps(*map(np.concatenate, zip(*found, strict=True)))


def by_class(truth: Truth, detections: Detections, hits: NDArray[np.bool_]) -> Iterator[Ranking]:
    """A ranking for each class that has targets."""
    for label, count in zip(*np.unique(truth.labels[~truth.ignored], return_counts=True), strict=True):
        rows = detections.labels == label
        yield Ranking(detections.scores[rows], hits[rows], int(count))


def coco_rankings(truth: Truth, detections: Detections, pairs: Overlaps, iou: float = 0.5) -> list[Ranking]:
    """Hits by COCO's rule: in order of score, a detection takes the best target that is still free."""
    pairs = pairs.where(pairs.iou >= iou)
    hits, excused = np.zeros((2, len(detections)), dtype=bool)
    taken = truth.ignored.copy()
    order = np.lexsort((-pairs.target, -pairs.iou, pairs.detection))
    for detection, target in zip(pairs.detection[order].tolist(), pairs.target[order].tolist(), strict=True):
        if not (hits[detection] or taken[target]):
            hits[detection] = taken[target] = True
    excused[pairs.detection[truth.ignored[pairs.target]]] = True
    counted = hits | ~excused
    return list(by_class(truth, detections[counted], hits[counted]))


def precision_recall(rankings: list[Ranking], thresholds: Floats) -> tuple[Floats, Floats]:
    """Two (classes, thresholds) arrays, over the scores at or above each threshold. With none, precision is 0."""
    kept = np.array([np.searchsorted(-r.scores, -thresholds, side="right") for r in rankings])
    hits = np.array([np.append(0, r.hits.cumsum())[n] for r, n in zip(rankings, kept, strict=True)])
    return hits / kept.clip(1), hits / np.array([[r.targets] for r in rankings])


def f1(precision: Floats, recall: Floats) -> Floats:
    return 2 * precision * recall / (precision + recall).clip(1e-16)
