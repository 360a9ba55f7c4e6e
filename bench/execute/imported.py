"""Scoring another detector's results file."""

from collections.abc import Callable
from pathlib import Path

from bench.data.dataset import SPLITS, Dataset
from bench.data.irregularities import RULES
from bench.data.predictions import read_predictions
from bench.data.read import read_dataset
from bench.errors import InputError
from bench.measure import accuracy
from bench.store.records import Metrics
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
    path: Path, dataset: Dataset, split: str, cap: int | None = None, first_category: int | None = None
) -> dict[str, float | None]:
    frames, found = dataset.split(split), read_predictions(path, dataset, split, first_category)
    cap = cap or (VISDRONE_CAP if frames.is_visdrone else USUAL_CAP)
    metrics, _ = accuracy.score(frames, len(dataset.classes), found, cap)
    names = set(Metrics.names(frames.is_visdrone)) - {"precision", "recall"}
    return metrics.model_dump(include=names) | {
        "images": len(frames),
        "targets": frames.targets,
        "detections": len(found),
    }
