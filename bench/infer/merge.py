"""The predictions of a frame's tiles -> one list of detections in original pixels."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import batched_nms

from bench.infer.tiling import CUT_DISCOUNT, MIN_REDUCED_SIDE, PART_OVERLAP, SAME_OBJECT_IOU, SEAM_MARGIN, levels
from bench.suite.settings import Protocol
from uavdet.boxes import Predictions


class _Tiles(NamedTuple):
    """Rows of (left, top, right, bottom), each (tiles, 1, 4)."""

    origin: Tensor
    zoom: Tensor  # original pixels for each of the tile's
    seam: Tensor  # bool: the frame goes on beyond this edge


@functools.lru_cache(maxsize=64)
def _tiles(protocol: Protocol, width: int, height: int) -> _Tiles:
    size = protocol.input_size
    rows = [
        [
            [left, top] * 2,
            [width / level.width, height / level.height] * 2,
            [left > 0, top > 0, left + size < level.width, top + size < level.height],
        ]
        for level in levels(protocol, width, height)
        for left, top in level.corners
    ]
    origin, zoom, seam = torch.tensor(rows, dtype=torch.float32).split(1, dim=1)
    return _Tiles(origin, zoom, seam.bool())


def merge(raw: Predictions, protocol: Protocol, width: int, height: int) -> Predictions:
    """(tiles, Q, ...) on the CPU -> (N, ...) corners inside the frame, best first."""
    tiles, scores = _tiles(protocol, width, height), raw.scores
    if not (raw.boxes.isfinite().all() and scores.isfinite().all()):
        raise FloatingPointError("the model's output is not finite")
    boxes = ((raw.boxes + tiles.origin) * tiles.zoom).clamp(min=0).minimum(torch.tensor([width, height] * 2))
    usable = (boxes[..., 2:] > boxes[..., :2]).all(-1)
    if protocol.tiled:
        # A box that touches a seam is probably a piece of something that another tile sees whole.
        to_edge = torch.cat([raw.boxes[..., :2], protocol.input_size - raw.boxes[..., 2:]], dim=-1)
        scores = torch.where(((to_edge < SEAM_MARGIN) & tiles.seam).any(-1), scores * CUT_DISCOUNT, scores)
        longer_side = (raw.boxes[..., 2:] - raw.boxes[..., :2]).amax(-1)
        usable &= (longer_side >= MIN_REDUCED_SIDE) | (tiles.zoom[..., 0] == 1)
    usable &= scores >= protocol.score_floor
    boxes, scores, labels = boxes[usable], scores[usable], raw.labels[usable]
    if protocol.tiled:
        kept = batched_nms(boxes, scores, labels, SAME_OBJECT_IOU)[: 2 * protocol.max_detections]
        kept = kept[~_is_part_of_a_better_box(boxes[kept], labels[kept])]
    else:
        kept = scores.argsort(descending=True, stable=True)
    kept = kept[: protocol.max_detections]
    return Predictions(boxes[kept], scores[kept], labels[kept])


def _is_part_of_a_better_box(boxes: Tensor, labels: Tensor) -> Tensor:
    """For boxes in falling order of score. A fine tile may take the rotor of a large drone for a small one."""
    left, top, right, bottom = boxes.T.contiguous()
    across = (torch.minimum(right[:, None], right) - torch.maximum(left[:, None], left)).clamp(min=0)
    down = (torch.minimum(bottom[:, None], bottom) - torch.maximum(top[:, None], top)).clamp(min=0)
    inside = across * down > PART_OVERLAP * (right - left) * (bottom - top)
    return (inside & (labels[:, None] == labels)).triu(1).any(0)
