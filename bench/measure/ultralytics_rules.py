"""Accuracy as EFPNet's paper defines it: the rules of Ultralytics up to release 8.4.36."""

from typing import NamedTuple

import numpy as np

from bench.data.detections import Detections
from bench.measure.matching import Floats, Overlaps, Ranking, Truth, by_class, f1

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)


class PaperScores(NamedTuple):
    """On 0..1. Precision and recall are at the best F1 of the scored split itself."""

    ap: float
    ap50: float
    precision: float
    recall: float


def paper_scores(truth: Truth, detections: Detections, pairs: Overlaps) -> PaperScores:
    """`detections` are ranked, and the split has a target. These rules know nothing of ignored boxes."""
    pairs = pairs.where(~truth.ignored[pairs.target])
    # A detection has one try, at the target that it overlaps most. The best-scoring claim on a target wins.
    order = np.lexsort((-pairs.iou, pairs.detection))
    tries = order[np.unique(pairs.detection[order], return_index=True)[1]]
    hits = np.zeros((len(detections), len(IOU_THRESHOLDS)), dtype=bool)
    for column, threshold in enumerate(IOU_THRESHOLDS):
        close = tries[pairs.iou[tries] >= threshold]
        hits[pairs.detection[close[np.unique(pairs.target[close], return_index=True)[1]]], column] = True

    areas, precisions, recalls = zip(*map(_curves, by_class(truth, detections, hits)), strict=True)
    precision, recall = np.array(precisions), np.array(recalls)
    smoothed = np.convolve(np.pad(f1(precision, recall).mean(0), 50, mode="edge"), np.ones(101), mode="valid")
    best = smoothed.argmax()
    figures = np.mean(areas), np.mean(areas, axis=0)[0], precision[:, best].mean(), recall[:, best].mean()
    return PaperScores(*map(float, figures))


def _curves(ranking: Ranking) -> tuple[Floats, Floats, Floats]:
    """One class's AP at each IoU threshold, and its precision and recall at 1,000 confidences."""
    confidences, recalls = np.linspace(0, 1, 1000), np.linspace(0, 1, 101)
    if not len(ranking.scores):
        return np.zeros(len(IOU_THRESHOLDS)), np.zeros_like(confidences), np.zeros_like(confidences)
    # Between hits, precision only falls at one recall, so the first and last of each run of misses say everything.
    places = np.flatnonzero(ranking.hits.any(1))
    places = np.unique(np.r_[0, places - 1, places, len(ranking.scores) - 1].clip(0))
    found = ranking.hits[places].cumsum(0).T
    areas = []
    for precision, recall in zip(found / (places + 1), found / (ranking.targets + 1e-16), strict=True):
        envelope = np.maximum.accumulate(np.r_[1, precision, 0][::-1])[::-1]
        areas.append(np.trapezoid(np.interp(recalls, np.r_[0, recall, 1], envelope), recalls))
    found = ranking.hits[:, 0].cumsum()
    return (
        np.array(areas),
        np.interp(-confidences, -ranking.scores, found / np.arange(1, len(found) + 1), left=1),
        np.interp(-confidences, -ranking.scores, found / (ranking.targets + 1e-16), left=0),
    )
