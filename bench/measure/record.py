"""What a score record holds, the same for our runs and for imported results."""

from collections.abc import Iterable
from typing import Any

from bench.data.dataset import Dataset
from bench.measure.accuracy import SCORER_VERSION, Scoring
from bench.store.keys import digest


def score_settings(dataset: Dataset, splits: Iterable[str], cap: int) -> dict[str, Any]:
    return {
        "labels": {name: dataset.split(name).labels_digest for name in splits},
        "groups": digest(dataset.split("test").group_numbers),
        "max_detections": cap,
        "scorer": SCORER_VERSION,
    }


def score_results(test: Scoring, validation: Scoring | None) -> dict[str, Any]:
    threshold = validation.best_threshold if validation else None
    return {
        "threshold": threshold,
        "metrics": test.metrics(threshold),
        "validation": validation and validation.metrics(threshold),
        "precision_at_recall": test.precision_at_recall,
        "breakdown": test.breakdown(threshold),
        "left_out": test.left_out(),
    }
