"""The detections of one split, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bench.files import atomic


@dataclass(frozen=True, eq=False)
class Detections:
    frames: NDArray[np.int64]  # (N,) indices into the split
    boxes: NDArray[np.float64]  # (N, 4) left, top, width, height in original pixels
    scores: NDArray[np.float64]  # (N,)
    labels: NDArray[np.int64]  # (N,) indices into the dataset's classes

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(*(column.take(indices, axis=0) for column in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(columns) for columns in zip(*(vars(p).values() for p in parts), strict=True)))

    def save(self, path: Path) -> None:
        with atomic(path) as draft:
            np.savez(draft, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as columns:
            return cls(**columns)
