"""Finding the places in training frames that the model mistakes for targets."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bench.data.dataset import Split
from bench.infer.predictor import Predictor
from bench.measure.matching import Truth, admitted, overlaps
from bench.train.views import Spot

ALARMS_PER_FRAME = 6
MAX_KEPT = 4000


def false_alarms(
    predictor: Predictor, split: Split, frames: int, random: Generator, advance: Callable[[int], None]
) -> list[Spot]:
    """The best-scoring detections that hit nothing, over a random sample of `frames` frames."""
    chosen = random.permutation(len(split))[:frames]
    sample = Split(tuple(split.frames[index] for index in chosen))
    found = admitted(sample, predictor.predict(sample, advance), predictor.protocol.max_detections)
    found = found[np.delete(np.arange(len(found)), overlaps(Truth.of(sample), found).detection)]
    found = found[np.argsort(-found.scores, kind="stable")[: ALARMS_PER_FRAME * len(sample)]]
    return [Spot(*row) for row in zip(chosen[found.frames].tolist(), found.boxes.tolist(), strict=True)]
