"""Which frames show the same scene, from what the dataset states, the pixels, and the order of the file names."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from bench.audit.looks import Looks
from bench.audit.similarity import ROWS, Indices, after_panning, identities, tiles

SAME_VIEW = 0.7  # below a near-duplicate's similarity, since joining too much costs less than a leak
# Frames this close in a numbered series are one scene if one is the other panned, or if they hardly differ at all.
NEIGHBOURS = 3
PANNED_SIMILARITY = 0.45
SAME_GREY_LEVELS = 5
RUNS = 10
# A few prefixes, such as `drone_` and `bird_`, are no videos.
MIN_CLIPS, MAX_CLIP_SHARE = 10, 0.25


class Scenes(NamedTuple):
    """A number for each frame, from the widest grouping to the narrowest."""

    clips: Indices  # with the videos that the names suggest
    whole: Indices
    runs: Indices  # a numbered series is cut into RUNS parts, for footage that would be one scene
    stated: Indices  # the dataset's own groups, and nothing else


def numbered(values: Sequence[Hashable]) -> Indices:
    """By first appearance. Each None gets a number of its own."""
    numbers: dict[Hashable, int] = {}
    keys = ((None, index) if value is None else value for index, value in enumerate(values))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def clips_by_name(names: Sequence[str]) -> list[str | None]:
    """Where names such as `hill3_0120.jpg` or `hill3/0120.jpg` tell of many videos, each one's. Otherwise None."""
    clips = [re.sub(r"\d+(?=\D*$)", "", name) for name in names]
    sizes = [size for size in Counter(clips).values() if size > 1]
    return list(clips) if len(sizes) >= MIN_CLIPS and max(sizes) <= MAX_CLIP_SHARE * len(names) else [None] * len(names)


def find_scenes(
    looks: Looks, groups: Sequence[str | None], names: Sequence[str | None], clips: Sequence[str | None]
) -> Scenes:
    """Frames are joined by a group, by showing the same view, and as neighbours among `names` that are not None."""
    stated = numbered(groups)
    near = _joined_by(stated, identities(looks))
    for row, column, tile in tiles(looks, looks, upper=True):
        apart = near[row : row + tile.shape[0], None] != near[column : column + tile.shape[1]]
        rows, columns = np.nonzero((tile >= SAME_VIEW) & apart)
        near = _joined(near, row + rows, column + columns)
    first, second, same_run = _neighbours(names)
    linked = near[first] != near[second]
    linked[linked] = _continue_each_other(looks, first[linked], second[linked])
    whole, runs = (_joined(near, first[kept], second[kept]) for kept in (linked, linked & same_run))
    return Scenes(_joined_by(whole, clips), whole, runs, stated)


def _joined_by(labels: Indices, values: Sequence[Hashable]) -> Indices:
    numbers = numbered(values)
    return _joined(labels, np.arange(len(labels)), np.unique(numbers, return_index=True)[1][numbers])


def _joined(labels: Indices, first: Indices, second: Indices) -> Indices:
    """`labels`, with those of each pair of frames made one."""
    from scipy.sparse import coo_array, csgraph  # slow to load, and an audit from the cache does without

    if not len(first):
        return labels
    links = coo_array((np.ones(len(first), dtype=bool), (labels[first], labels[second])), (len(labels),) * 2)
    return csgraph.connected_components(links, directed=False)[1][labels].astype(np.int64)


def _neighbours(names: Sequence[str | None]) -> tuple[Indices, Indices, np.ndarray]:
    """The pairs that are close in a series of names differing only in numbers, and whether each is within a run."""
    parts = {index: re.split(r"(\d{1,30})", name) for index, name in enumerate(names) if name is not None}
    order = np.array(sorted(parts, key=lambda i: (parts[i][::2], list(map(int, parts[i][1::2])))), dtype=np.int64)
    series = numbered([tuple(parts[index][::2]) for index in order])
    first = np.concatenate([np.arange(max(0, len(order) - step)) for step in range(1, NEIGHBOURS + 1)])
    second = np.concatenate([np.arange(step, len(order)) for step in range(1, NEIGHBOURS + 1)])
    first, second = (places[series[first] == series[second]] for places in (first, second))
    return order[first], order[second], RUNS * first // max(1, len(order)) == RUNS * second // max(1, len(order))


def _continue_each_other(looks: Looks, first: Indices, second: Indices) -> np.ndarray:
    thumbnails, alike = looks["thumbnail"], after_panning(looks, first, second) >= PANNED_SIMILARITY
    for start in range(0, len(first), ROWS):
        rows = slice(start, start + ROWS)
        differences = np.abs(thumbnails[first[rows]].astype(np.int16) - thumbnails[second[rows]])
        alike[rows] |= differences.mean((1, 2)) <= SAME_GREY_LEVELS
    return alike
