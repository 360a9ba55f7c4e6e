"""What an audit has found, a sentence each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from bench.audit.audit import NO_IMAGES, Audit
from bench.audit.similarity import NEAR_DUPLICATE
from bench.data.irregularities import RULES

Severity = Literal["error", "warning", "note"]  # an error stops `bench run`
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    message: str
    count: int
    files: Mapping[Path, int] = field(default_factory=dict)  # how much of the count each has


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('x', 's')) else 's'}"


def findings(audit: Audit) -> list[Finding]:
    """The worst first."""
    found = [*_leakage(audit), *_of_splits(audit), *_of_images(audit), *_of_labels(audit)]
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def _leakage(audit: Audit) -> Iterator[Finding]:
    leaks = defaultdict(list)
    for found in audit.neighbours:
        if found.is_near_duplicate:
            leaks[found.split, found.other_split].append(found.frame.path)
    for (split, other), paths in leaks.items():
        message = (
            f"{split} images with a near-duplicate in {other} (similarity of {NEAR_DUPLICATE} or more), which inflates "
            f"accuracy: {len(paths):,} of {len(audit.dataset.split(split)):,}"
        )
        yield Finding("leakage", "warning", message, len(paths), Counter(paths))
    if shared := audit.partition.shared_groups:
        message = f"scenes or source images that are in more than one split, which inflates accuracy: {len(shared):,}"
        files = Counter(frame.path for frames in shared.values() for frame in frames.values())
        yield Finding("leakage", "warning", message, len(shared), files)


def _of_splits(audit: Audit) -> Iterator[Finding]:
    dataset, partition = audit.dataset, audit.partition
    if partition.made:
        sizes = [f"{name} ({counted(len(dataset.split(name)), 'image')})" for name in partition.made]
        message = f"splits made by {partition.made_by}, as the folder lacks them: {' and '.join(sizes)}"
        yield Finding("made_splits", "note", message, len(partition.made))
    if partition.unmade:
        yield Finding("missing_split", "error", f"the dataset {partition.unmade.removesuffix('.')}", 1)
    if "train" not in dataset.splits:
        yield Finding("missing_split", "note", "the dataset has no train split, so it serves only for testing", 1)
    for name, split in dataset.splits.items():
        present = set(np.concatenate([frame.labels[~frame.ignored] for frame in split.frames]).tolist())
        absent = [label for index, label in enumerate(dataset.classes) if index not in present]
        if not present:
            yield Finding("absent_class", "error", f"{name} has no labelled box", len(absent))
        elif absent:
            yield Finding("absent_class", "warning", f"{name} has no box of: {', '.join(absent)}", len(absent))


def _of_images(audit: Audit) -> Iterator[Finding]:
    dataset = audit.dataset
    if audit.comparer is None:
        yield Finding("labels_only", "error", f"the dataset {NO_IMAGES}, so only the labels were audited", 1)
        return
    firsts: dict[bytes | None, Path] = {}
    if copies := [f.path for f in dataset.frames if firsts.setdefault(f.digest, f.path) != f.path]:
        message = f"images that are exact copies of another, all kept: {len(copies):,}"
        yield Finding("duplicates", "note", message, len(copies), Counter(copies))
    held_out = list(dict.fromkeys(found.frame for found in audit.neighbours))
    if blank := [f.path for f, is_blank in zip(held_out, audit.comparer.blank(held_out), strict=True) if is_blank]:
        message = f"held-out images with too little detail to compare, such as blank sky: {len(blank):,}"
        yield Finding("blank", "note", message, len(blank), Counter(blank))


def _of_labels(audit: Audit) -> Iterator[Finding]:
    for kind, files in audit.dataset.irregularities.files.items():
        message, severity = f"{RULES[kind]}: {files.total():,}", SEVERITIES[-1]
        if kind == "declared_size" and audit.dataset.ambiguities:
            message += ". Say whose pixels their boxes are in: `--read boxes_in=image` or `boxes_in=declared`"
            severity = "error"
        yield Finding(kind, severity, message, files.total(), files)
