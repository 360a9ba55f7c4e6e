"""Where a frame's tiles lie: a pyramid from native size down to the scale at which one tile holds the frame."""

import functools
import math
from typing import NamedTuple

import numpy as np

from bench.suite.settings import Protocol

MERGE_VERSIONS = {False: 1, True: 2}  # by `tiled`; raise one with any change to how inputs are laid out or merged
MIN_REDUCED_SIDE = 6  # pixels; below native scale, a smaller target is always left to a finer level
LAST_LEVEL_MARGIN = 1.25
SEAM_MARGIN = 1.0  # pixels of the tile
CUT_DISCOUNT = 0.25
SAME_OBJECT_IOU = 0.5
PART_OVERLAP = 0.7
MIN_VOTE_SHARE = 0.5  # of a kept box's score, the least that another needs to move it


class Level(NamedTuple):
    width: int
    height: int
    corners: tuple[tuple[int, int], ...]  # the (left, top) of each tile, in this level's pixels


@functools.cache
def levels(protocol: Protocol, width: int, height: int) -> tuple[Level, ...]:
    """Finest first. Without tiling there is one level: the frame stretched to the input."""
    size = protocol.input_size
    if not protocol.tiled:
        return (Level(size, size, ((0, 0),)),)
    scales, whole = [1.0], size / max(width, height)
    while scales[-1] > whole:
        following = scales[-1] * protocol.scale_step
        # A level only a little larger than one tile would cost several, and show nothing new.
        scales.append(following if following > LAST_LEVEL_MARGIN * whole else whole)
    found = []
    for scale in scales:
        sides = [max(1, round(side * scale)) for side in (width, height)]
        lefts, tops = (_starts(side, size, protocol.tile_overlap) for side in sides)
        found.append(Level(sides[0], sides[1], tuple((left, top) for top in tops for left in lefts)))
    return tuple(found)


def least_reduced_side(protocol: Protocol) -> float:
    """Below native scale, a smaller box is left to the level before, whose overlap shows it whole and larger."""
    return max(MIN_REDUCED_SIDE, protocol.tile_overlap * protocol.scale_step)


def tile_count(protocol: Protocol, width: int, height: int) -> int:
    return sum(len(level.corners) for level in levels(protocol, width, height))


def _starts(length: int, size: int, overlap: int) -> list[int]:
    count = max(1, math.ceil((length - overlap) / (size - overlap)))
    return np.linspace(0, max(0, length - size), count).round().astype(int).tolist()
