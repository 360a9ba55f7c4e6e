"""Which detections hit a target, and the precision and recall that follow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.data.dataset import Split
from bench.data.detections import Detections
from bench.data.regions import in_regions

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)


class Truth(NamedTuple):
    """A split's boxes as columns, in frame order."""

    frames: Indices
    boxes: Floats
    labels: Indices
    ignored: NDArray[np.bool_]
    areas: Floats

    @classmethod
    def of(cls, split: Split) -> Truth:
        frames = np.repeat(np.arange(len(split)), [len(frame.boxes) for frame in split.frames])
        return cls(frames, *(np.concatenate([getattr(f, name) for f in split.frames]) for name in cls._fields[1:]))


class Overlaps(NamedTuple):
    """The pairs of a detection and a true box of its frame that overlap enough."""

    detection: Indices
    target: Indices
    iou: Floats  # against an ignored box, the share of the detection that lies inside it

    def where(self, kept: NDArray[np.bool_]) -> Overlaps:
        return Overlaps(self.detection[kept], self.target[kept], self.iou[kept])


class Ranking(NamedTuple):
    """One class's detections, best first."""

    label: int
    scores: Floats
    hits: Flags  # (N,), or (N, thresholds)
    frames: Indices
    target_frames: Indices

    @property
    def targets(self) -> int:
        return len(self.target_frames)


def ranked(detections: Detections, cap: int, per_class: bool = True) -> Detections:
    """Best first, ties in frame order, and at most `cap` for each frame and class: COCO's order and cap."""
    order = np.argsort(-detections.scores)
    # Equal scores are put in order afterwards, since two quick sorts of distinct keys beat one stable sort.
    if (ties := np.diff(detections.scores[order]) == 0).any():
        by_frame = np.argsort(detections.frames, kind="stable")
        places = np.empty_like(order)
        places[by_frame] = np.arange(len(order))
        order = by_frame[np.sort(np.append(0, (~ties).cumsum()) * len(order) + places[order]) % len(order)]
    detections = detections[order]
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


def overlaps(truth: Truth, detections: Detections, least: float = 0.5, same_class: bool = True) -> Overlaps:
    counts = np.bincount(truth.frames, minlength=detections.frames.max(initial=0) + 1)
    first, available = (counts.cumsum() - counts)[detections.frames], counts[detections.frames]
    found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    rows = np.arange(len(detections))
    # One pass for the n-th box of every frame, so memory does not grow with the product of the two counts.
    for place in range(available.max(initial=0)):
        rows = rows[available[rows] > place]
        targets = first[rows] + place
        # Most pairs are far apart, and one axis shows it.
        x1, w1, x2, w2 = (
            boxes[at, axis] for boxes, at in ((detections.boxes, rows), (truth.boxes, targets)) for axis in (0, 2)
        )
        across = np.minimum(x1 + w1, x2 + w2) - np.maximum(x1, x2)
        near = np.flatnonzero(across > 0)
        near = near[detections.labels[rows[near]] == truth.labels[targets[near]]] if same_class else near
        pairs = rows[near], targets[near]
        (_, y1, w1, h1), (_, y2, w2, h2) = detections.boxes[pairs[0]].T, truth.boxes[pairs[1]].T
        shared = across[near] * (np.minimum(y1 + h1, y2 + h2) - np.maximum(y1, y2)).clip(0)
        union = np.where(truth.ignored[pairs[1]], w1 * h1, w1 * h1 + w2 * h2 - shared)
        iou = np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)
        found.append((pairs[0][iou >= least], pairs[1][iou >= least], iou[iou >= least]))
    return Overlaps(*map(np.concatenate, zip(*found, strict=True)))


def last_possible_hit(truth: Truth, pairs: Overlaps) -> int:
    """The rank after which no detection is a hit by COCO's rule, at any IoU threshold or size. -1 if none ever is."""
    alone = np.bincount(pairs.detection)[pairs.detection] == 1
    order = np.lexsort((pairs.detection, pairs.target))
    # A target is gone once a detection with no other choice has overlapped it better. Offsets keep targets apart.
    keys = 2 * pairs.target[order] + pairs.iou[order]
    gone_below = np.maximum.accumulate(np.append(-1, np.where(alone[order], keys, -1)))[:-1]
    possible = (keys > gone_below - 1e-6) & ~truth.ignored[pairs.target[order]]
    return int(pairs.detection[order][possible].max(initial=-1))


def by_class(truth: Truth, detections: Detections, hits: Flags, counted: Flags, scored: Flags) -> list[Ranking]:
    """A ranking of the detections that are `counted`, for each class that has a box that is `scored`."""
    rankings = []
    for label in np.unique(truth.labels[scored]).tolist():
        rows, targets = np.flatnonzero(counted & (detections.labels == label)), scored & (truth.labels == label)
        rankings.append(
            Ranking(label, detections.scores[rows], hits[rows], detections.frames[rows], truth.frames[targets])
        )
    return rankings


def coco_matches(truth: Truth, count: int, pairs: Overlaps, scored: Flags) -> Indices:
    """The true box of each of `count` ranked detections, or -1, by COCO's rule.

    In order of score, a detection takes the best free box that is `scored`, or else the best other one. A crowd is
    never used up.
    """
    order = np.lexsort((-pairs.target, -pairs.iou, ~scored[pairs.target], pairs.detection))
    columns = (column[order].tolist() for column in (pairs.detection, pairs.target, truth.ignored[pairs.target]))
    chosen: dict[int, int] = {}
    taken = set()
    for detection, target, is_crowd in zip(*columns, strict=True):
        if detection not in chosen and (is_crowd or target not in taken):
            chosen[detection] = target
            taken.add(target)
    matches = np.full(count, -1)
    matches[list(chosen)] = list(chosen.values())
    return matches


def coco_rankings(
    truth: Truth, detections: Detections, pairs: Overlaps, iou: float = 0.5, largest: float = np.inf
) -> list[Ranking]:
    """Boxes with an area over `largest` are neither found nor missed, and no false alarms."""
    scored = ~truth.ignored & (truth.areas <= largest)
    matches = coco_matches(truth, len(detections), pairs.where(pairs.iou >= iou), scored)
    hits = np.append(scored, False)[matches]
    alarms = (matches < 0) & (detections.boxes[:, 2] * detections.boxes[:, 3] <= largest)
    return by_class(truth, detections, hits, hits | alarms, scored)


def precision_recall(rankings: list[Ranking], thresholds: Floats) -> tuple[Floats, Floats]:
    """Two (classes, thresholds) arrays, over the scores at or above each threshold. With none, precision is 0."""
    kept = np.array([np.searchsorted(-r.scores, -thresholds, side="right") for r in rankings])
    hits = np.array([np.append(0, r.hits.cumsum())[n] for r, n in zip(rankings, kept, strict=True)])
    return hits / kept.clip(1), hits / np.array([[r.targets] for r in rankings])


def f1(precision: Floats, recall: Floats) -> Floats:
    return 2 * precision * recall / (precision + recall).clip(1e-16)
