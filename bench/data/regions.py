"""VisDrone's ignored regions."""

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float64]


def in_regions(boxes: Boxes, regions: Boxes, width: int, height: int) -> NDArray[np.bool_]:
    """Which of (N, 4) boxes have at least half their area in the union of (R, 4) regions.

    This is on the official toolkit's grid: numbers are whole and at least 1, and a region also takes in the row and
    the column before it. A size of 0 is unknown.
    """
    if not len(regions):
        return np.zeros(len(boxes), dtype=bool)
    boxes, regions = np.floor(boxes + 0.5).clip(1), np.floor(regions + 0.5).clip(1)
    covers, lengths = [], []
    # The regions' edges cut each axis into strips, and so the image into cells that are wholly in or out.
    for axis, limit in enumerate((width or np.inf, height or np.inf)):
        low, high = np.minimum([regions[:, axis] - 1, regions[:, axis] + regions[:, axis + 2]], limit)
        edges = np.unique([low, high])
        covers.append(((low[:, None] <= edges[:-1]) & (edges[1:] <= high[:, None])).astype(float))
        start, end = boxes[:, axis, None], boxes[:, axis, None] + boxes[:, axis + 2, None]
        lengths.append((np.minimum(end, edges[1:]) - np.maximum(start, edges[:-1])).clip(0))
    covered = ((lengths[0] @ (covers[0].T @ covers[1] > 0)) * lengths[1]).sum(1)
    return covered >= boxes[:, 2] * boxes[:, 3] / 2
