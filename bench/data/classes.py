"""Selecting and merging classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bench.data.dataset import Dataset, Frame
from bench.data.names import fold, tidy
from bench.errors import InputError, suggest


def select_classes(dataset: Dataset, selection: Mapping[str, Sequence[str]]) -> Dataset:
    """`selection` gives each new class and those that it is made of. Other boxes go, and their images stay."""
    if len({fold(name) for name in selection} - {""}) < len(selection):
        raise InputError(f"classes: each needs a name of its own, and these are {list(selection)}.")
    known = {fold(name): index for index, name in enumerate(dataset.classes)}
    indices = np.full(len(known), -1, dtype=np.int64)
    for index, sources in enumerate(selection.values()):
        for source in sources:
            if fold(source) not in known:
                raise InputError(f"{dataset.root}: has no class '{source}'. {suggest(source, dataset.classes)}")
            if indices[known[fold(source)]] not in (-1, index):
                raise InputError(f"classes: '{source}' is part of two classes. Keep it in one.")
            indices[known[fold(source)]] = index

    def selected(frame: Frame) -> Frame:
        kept = frame.relabelled(indices)
        dataset.irregularities.add("unselected_class", frame.path, len(frame.boxes) - len(kept.boxes))
        return kept

    categories = {
        split: {number: int(indices[index]) for number, index in ids.items() if indices[index] >= 0}
        for split, ids in dataset.categories.items()
    }
    return replace(dataset.with_frames(selected), classes=tuple(map(tidy, selection)), categories=categories)
