"""AP as VisDrone's own toolkit averages it, which its leaderboard uses."""

import numpy as np

from bench.data.detections import Detections
from bench.measure.matching import Overlaps, Truth, coco_rankings


def toolkit_scores(truth: Truth, detections: Detections, pairs: Overlaps) -> tuple[float, float]:
    """AP and AP50 on 0..1, for ranked detections. Matching is COCO's, but the rest is not.

    The area is under the whole curve and not at 101 points, an ignored box counts towards full recall, and each class
    weighs as much as the number of images that have it.
    """
    images = np.bincount(np.unique(np.c_[truth.labels, truth.frames], axis=0)[:, 0])
    boxes, means = np.bincount(truth.labels), []
    for iou in 0.5 + 0.05 * np.arange(10):  # as it rounds them: whole-pixel boxes can lie exactly on one
        total = 0.0
        for label, _, hits, *_ in coco_rankings(truth, detections, pairs, iou):
            precision = hits.cumsum() / np.arange(1, len(hits) + 1)
            total += images[label] * np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / boxes[label]
        means.append(total / images.sum())
    return float(np.mean(means)), float(means[0])
