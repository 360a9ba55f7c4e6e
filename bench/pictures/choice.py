"""Which test frames are shown: by a rule, and never by eye."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.data.dataset import Split
from bench.measure.matching import Floats, Truth
from bench.measure.operating import Outcome

RULE = (
    "The frames are chosen by rule, each from another scene while there are any: where the last model makes the most "
    "errors fewer than the first, where it makes the most more, where the best model still makes the most, and of the "
    "frames with the fewest errors the one with the median target size. Errors are misses and false alarms at each "
    "model's own threshold from validation, with its first seed."
)


class Chosen(NamedTuple):
    frame: int
    reason: str
    focus: Floats  # left, top, width and height of what an inset enlarges


def choose_frames(split: Split, truth: Truth, outcomes: Sequence[Outcome]) -> list[Chosen]:
    """A reason that no frame has is left out. The split has a target."""
    errors = np.array([_errors_by_frame(len(split), truth, outcome) for outcome in outcomes])
    sizes = np.array([np.min(frame.areas[~frame.ignored], initial=np.inf) for frame in split.frames])
    fewest = np.flatnonzero(np.isfinite(sizes) & (errors.sum(0) == errors.sum(0)[np.isfinite(sizes)].min()))
    typical = np.zeros(len(split))
    typical[fewest] = 1 / (1 + np.abs(sizes[fewest] - np.median(sizes[fewest])))
    reasons = {
        "largest gain": (errors[0] - errors[-1], 0),
        "largest loss": (errors[-1] - errors[0], -1),
        "hardest for all": (errors.min(0), -1),
        "fewest errors": (typical, -1),
    }
    chosen: list[Chosen] = []
    for reason, (merits, erring) in reasons.items():
        taken = [each.frame for each in chosen]
        scenes = {split.frames[index].group for index in taken}
        ranked = [
            index for index in np.argsort(-merits, kind="stable").tolist() if merits[index] > 0 and index not in taken
        ]
        if ranked:
            frame = next((index for index in ranked if split.frames[index].group not in scenes), ranked[0])
            chosen.append(Chosen(frame, reason, _focus(frame, truth, outcomes[erring], outcomes[-1 - erring])))
    return chosen


def _errors_by_frame(frames: int, truth: Truth, outcome: Outcome) -> Floats:
    places = np.concatenate([truth.frames[outcome.missed], outcome.detections.frames[outcome.false_alarms]])
    return np.bincount(places, minlength=frames).astype(float)


def _focus(frame: int, truth: Truth, erring: Outcome, other: Outcome) -> Floats:
    """A target that only `erring` misses, or its surest false alarm, or any miss, or else the smallest target."""
    here, found = (truth.frames == frame) & ~truth.ignored, erring.detections
    candidates = [
        truth.boxes[here & erring.missed & ~other.missed],
        found.boxes[(found.frames == frame) & erring.false_alarms],
        truth.boxes[here & erring.missed],
        truth.boxes[here][np.argsort(truth.areas[here], kind="stable")],
    ]
    return np.concatenate(candidates)[0]
