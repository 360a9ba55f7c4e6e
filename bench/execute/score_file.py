"""Scoring another detector's results file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.data.dataset import SPLITS, Dataset
from bench.data.irregularities import RULES
from bench.data.predictions import read_predictions
from bench.data.read import read_dataset
from bench.errors import InputError
from bench.measure.accuracy import Scoring
from bench.store.scores import Metrics
from bench.suite.choices import Choices
from bench.suite.settings import USUAL_CAP, VISDRONE_CAP


def open_for_scoring(root: Path, choices: Choices, work: Path, split: str, announce: Callable[[str], None]) -> Dataset:
    """The images are looked at only if the folder lacks `split`, which is then made as `bench run` makes it."""
    dataset = read_dataset(root, choices, work)
    dataset.refuse_ambiguities()
    for kind, count in dataset.irregularities.counts.items():
        announce(f"{root}: {RULES[kind]}: {count}")
    if split in dataset.splits or split not in SPLITS:
        return dataset
    from bench.audit.audit import audit_dataset  # OpenCV is slow to load

    partition = audit_dataset(root, choices, work, announce).partition
    if split not in partition.dataset.splits and partition.unmade:
        raise InputError(f"{root}: {partition.unmade} `--split {next(iter(dataset.splits))}` scores what is there.")
    if partition.made:
        announce(f"{root}: has no {split} split, so it is made by {partition.made_by}. `bench data` writes its list.")
    return partition.dataset


def score_file(
    path: Path,
    dataset: Dataset,
    split: str,
    cap: int | None = None,
    first_category: int | None = None,
    threshold: float | None = None,
) -> dict[str, Any]:
    """What `bench score --json` prints. Precision, recall and the kinds of error need a `threshold`."""
    frames, found = dataset.split(split), read_predictions(path, dataset, split, first_category)
    scoring = Scoring(frames, len(dataset.classes), found, cap or (VISDRONE_CAP if frames.is_visdrone else USUAL_CAP))
    names = set(Metrics.names(frames.is_visdrone)) - ({"precision", "recall"} if threshold is None else set())
    breakdown = scoring.breakdown(threshold)
    by_class = breakdown.classes.model_dump()
    return scoring.metrics(threshold).model_dump(include=names) | {
        "images": len(frames),
        "targets": frames.targets,
        "detections": len(found),
        **{f"targets_{size}": count for size, count in breakdown.targets_by_size.items() if size != "all"},
        **(breakdown.errors.model_dump() if breakdown.errors else {}),
        "classes": {name: {key: row[i] for key, row in by_class.items()} for i, name in enumerate(dataset.classes)},
    }
