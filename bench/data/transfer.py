"""Training on one dataset and testing on another."""

from dataclasses import replace

import numpy as np

from bench.data.dataset import Dataset, Split
from bench.errors import InputError


def matched_classes(trained: Dataset, other: Dataset) -> dict[str, str | None]:
    """Each class of `other`, and the trained class of that name. Two sets of one class match, whatever the names."""
    if len(trained.classes) == len(other.classes) == 1:
        return {other.classes[0]: trained.classes[0]}
    by_name = {name.casefold(): name for name in trained.classes}
    return {name: by_name.get(name.casefold()) for name in other.classes}


def with_test_split_of(trained: Dataset, other: Dataset) -> Dataset:
    """`trained` with the test split of `other`, less the boxes of classes that `trained` lacks."""
    names = matched_classes(trained, other).values()
    indices = np.array([-1 if name is None else trained.classes.index(name) for name in names], dtype=np.int64)

    test = Split(tuple(frame.relabelled(indices) for frame in other.split("test").frames))
    if not test.targets:
        raise InputError(
            f"{other.root}: its test split has no box of a class that {trained.root.name} has "
            f"({', '.join(trained.classes)}). Its classes: {', '.join(other.classes)}. Train on it instead."
        )
    return replace(trained, splits={**trained.splits, "test": test})
