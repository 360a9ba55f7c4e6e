"""Accuracy as EFPNet's paper defines it: the rules of Ultralytics up to release 8.4.36."""

from typing import NamedTuple

import numpy as np

from bench.data.detections import Detections
from bench.measure.matching import IOU_THRESHOLDS, Floats, Indices, Overlaps, Ranking, Truth, by_class, f1

RECALLS = np.linspace(0, 1, 101)


class PaperScores(NamedTuple):
    """On 0..1. Precision and recall are at the best F1 of the scored split itself."""

    ap: float
    ap50: float
    precision: float
    recall: float


def paper_rankings(truth: Truth, detections: Detections, pairs: Overlaps) -> list[Ranking]:
    """With hits at each IoU threshold, for ranked `detections`. These rules know nothing of ignored boxes."""
    pairs = pairs.where(~truth.ignored[pairs.target])
    # A detection has one try, at the target that it overlaps most. The best-scoring claim on a target wins.
    order = np.lexsort((-pairs.iou, pairs.detection))
    tries = order[np.unique(pairs.detection[order], return_index=True)[1]]
    hits = np.zeros((len(detections), len(IOU_THRESHOLDS)), dtype=bool)
    for column, threshold in enumerate(IOU_THRESHOLDS):
        close = tries[pairs.iou[tries] >= threshold]
        hits[pairs.detection[close[np.unique(pairs.target[close], return_index=True)[1]]], column] = True
    return by_class(truth, detections, hits, np.ones(len(detections), dtype=bool), ~truth.ignored)


def paper_scores(rankings: list[Ranking]) -> PaperScores:
    """There is at least one ranking."""
    areas, precisions, recalls = zip(*map(_curves, rankings), strict=True)
    precision, recall = np.array(precisions), np.array(recalls)
    smoothed = np.convolve(np.pad(f1(precision, recall).mean(0), 50, mode="edge"), np.ones(101), mode="valid")
    best = smoothed.argmax()
    figures = np.mean(areas), np.mean(areas, axis=0)[0], precision[:, best].mean(), recall[:, best].mean()
    return PaperScores(*map(float, figures))


def corners(ranking: Ranking) -> Indices:
    """Between hits, precision only falls at one recall, so the ends of each run of misses say everything."""
    places = np.unique(np.flatnonzero(ranking.hits) // len(IOU_THRESHOLDS))
    return np.unique(np.r_[0, places - 1, places, len(ranking.scores) - 1].clip(0))[: len(ranking.scores)]


def paper_area(found: Indices, counted: Indices, targets: int) -> float:
    """AP from the hits and the detections up to each corner. It credits recall that was never reached."""
    found, counted = found[counted > 0], counted[counted > 0]
    if not len(found):
        return 0.0
    envelope = np.maximum.accumulate(np.concatenate([[1], found / counted, [0]])[::-1])[::-1]
    curve = np.interp(RECALLS, np.concatenate([[0], found / (targets + 1e-16), [1]]), envelope)
    return float((curve[1:] + curve[:-1]).mean() / 2)


def _curves(ranking: Ranking) -> tuple[Floats, Floats, Floats]:
    """One class's AP at each IoU threshold, and its precision and recall at 1,000 confidences."""
    confidences, places = np.linspace(0, 1, 1000), corners(ranking)
    areas = np.array([paper_area(found, places + 1, ranking.targets) for found in ranking.hits[places].cumsum(0).T])
    if not len(ranking.scores):
        return areas, np.zeros_like(confidences), np.zeros_like(confidences)
    found = ranking.hits[:, 0].cumsum()
    return (
        areas,
        np.interp(-confidences, -ranking.scores, found / np.arange(1, len(found) + 1), left=1),
        np.interp(-confidences, -ranking.scores, found / (ranking.targets + 1e-16), left=0),
    )
