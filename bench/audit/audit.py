"""A dataset folder -> its final splits, and how close each held-out image is to the others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bench.audit.comparer import Comparer
from bench.audit.partition import Partition, partition
from bench.audit.similarity import NEAR_DUPLICATE
from bench.data.dataset import SPLITS, Dataset, Frame
from bench.data.read import read_what_can_be, refuse_unreadable
from bench.errors import InputError
from bench.files import check_outside
from bench.suite.choices import Choices

NO_IMAGES = "has labels but none of their images"


class Neighbour(NamedTuple):
    """A held-out image, and the image most like it in an earlier split."""

    split: str
    frame: Frame
    other_split: str
    other: Frame
    similarity: float

    @property
    def is_near_duplicate(self) -> bool:
        return self.similarity >= NEAR_DUPLICATE


@dataclass(frozen=True)
class Audit:
    partition: Partition
    comparer: Comparer | None  # None where there are no images
    choices: Choices

    @property
    def dataset(self) -> Dataset:
        return self.partition.dataset

    @cached_property
    def neighbours(self) -> list[Neighbour]:
        """In train for each image of val and test, and in val for each image of test."""
        splits = [name for name in SPLITS if name in self.dataset.splits]
        pairs = [(name, other) for index, other in enumerate(splits) for name in splits[index + 1 :]]
        return [found for name, other in pairs for found in self.neighbours_in(self, name, other)]

    def neighbours_in(self, theirs: Audit, split: str, other_split: str) -> Iterator[Neighbour]:
        if self.comparer and theirs.comparer:
            frames, others = self.dataset.split(split).frames, theirs.dataset.split(other_split).frames
            matches = self.comparer.nearest(frames, others, theirs.comparer).tolist()
            for frame, (index, similarity) in zip(frames, matches, strict=True):
                yield Neighbour(split, frame, other_split, others[index], similarity)

    @property
    def near_duplicates(self) -> int:
        return count_near_duplicates(self.neighbours)

    def require(self, splits: Iterable[str]) -> None:
        """Refuse a dataset on whose `splits` nothing can be trained or tested."""
        dataset = self.dataset
        dataset.refuse_ambiguities()
        if not dataset.has_images:
            raise InputError(f"{dataset.root}: {NO_IMAGES}. Add them; `bench data` and `bench score` do without.")
        for name in splits:
            if name not in dataset.splits and self.partition.unmade:
                raise InputError(f"{dataset.root}: {self.partition.unmade}")
            if not dataset.split(name).targets:
                raise InputError(f"{dataset.root}: the {name} split has no labelled box. Check its label files.")


def count_near_duplicates(neighbours: Iterable[Neighbour]) -> int:
    return len({found.frame for found in neighbours if found.is_near_duplicate})


def audit_dataset(
    root: Path, choices: Choices, work: Path, announce: Callable[[str], None] = lambda line: None
) -> Audit:
    """Reads every label and image, and names all that cannot be read in one error. Its cache is under `work`."""
    announce(f"Auditing {root.name or root}")
    dataset, unreadable = read_what_can_be(root, choices, work)
    check_outside(root, work)
    comparer = None
    if dataset.has_images:
        comparer, dataset = Comparer.of(dataset, work, unreadable)
    refuse_unreadable(unreadable)
    return Audit(partition(dataset, comparer, choices.split), comparer, choices)
