"""A detector at one threshold: what kind each error is, and what recall its false alarms buy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.data.detections import Detections
from bench.measure.matching import Flags, Floats, Indices, Ranking, Truth, coco_matches, overlaps
from bench.store.scores import Errors

# What a detection is. Where several would fit, the first holds.
KINDS = ("found", "ignored", "duplicate", "wrong_class", "misplaced", "background")
MISPLACED_IOU = 0.1


class Outcome(NamedTuple):
    detections: Detections  # those at or above the threshold
    kinds: Indices  # into KINDS
    missed: Flags  # for each true box

    @property
    def false_alarms(self) -> Flags:
        return self.kinds > KINDS.index("ignored")

    @property
    def errors(self) -> Errors:
        counts = dict(zip(KINDS, np.bincount(self.kinds, minlength=len(KINDS)).tolist(), strict=True))
        return Errors(missed=int(self.missed.sum()), **{kind: n for kind, n in counts.items() if kind != "ignored"})


def outcome(truth: Truth, detections: Detections, threshold: float) -> Outcome:
    """At IoU 0.5, for ranked `detections`."""
    detections = detections[detections.scores >= threshold]
    pairs = overlaps(truth, detections, MISPLACED_IOU, same_class=False)
    own, close = detections.labels[pairs.detection] == truth.labels[pairs.target], pairs.iou >= 0.5
    matches = coco_matches(truth, len(detections), pairs.where(own & close), ~truth.ignored)
    kinds, real = np.full(len(detections), KINDS.index("background")), ~truth.ignored[pairs.target]
    for kind, fits in (("misplaced", own), ("wrong_class", close), ("duplicate", own & close)):
        kinds[pairs.detection[fits & real]] = KINDS.index(kind)
    matched = np.flatnonzero(matches >= 0)
    kinds[matched] = np.where(truth.ignored[matches[matched]], KINDS.index("ignored"), KINDS.index("found"))
    missed = ~truth.ignored
    missed[matches[matched]] = False
    return Outcome(detections, kinds, missed)


def recall_at(rankings: Sequence[Ranking], frames: int, rates: Floats) -> Floats:
    """The share of all targets, on 0-100, that one threshold finds within each rate of false alarms a frame."""
    alarms = np.sort(np.concatenate([ranking.scores[~ranking.hits] for ranking in rankings]))[::-1]
    hits = np.sort(np.concatenate([ranking.scores[ranking.hits] for ranking in rankings]))
    # The threshold must lie above the first false alarm that is one too many.
    barred = np.append(alarms, -np.inf)[np.floor(rates * frames + 1e-9).astype(int).clip(max=len(alarms))]
    return 100 * (len(hits) - np.searchsorted(hits, barred, side="right")) / sum(r.targets for r in rankings)
