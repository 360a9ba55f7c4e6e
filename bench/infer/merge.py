"""The predictions of a frame's tiles -> one list of detections in original pixels."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import batched_nms, box_iou

from bench.infer.tiling import (
    CUT_DISCOUNT,
    MIN_VOTE_SHARE,
    PART_OVERLAP,
    SAME_OBJECT_IOU,
    SEAM_MARGIN,
    least_reduced_side,
    levels,
)
from bench.suite.settings import Protocol
from uavdet.boxes import Predictions

CANDIDATES = 5  # for each detection that a frame may have; it bounds the time of the merge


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
        usable &= (longer_side >= least_reduced_side(protocol)) | (tiles.zoom[..., 0] == 1)
    usable &= scores >= protocol.score_floor
    boxes, scores, labels = boxes[usable], scores[usable], raw.labels[usable]
    best = scores.argsort(descending=True, stable=True)[
        : protocol.max_detections * (CANDIDATES if protocol.tiled else 1)
    ]
    found = Predictions(boxes[best], scores[best], labels[best])
    return _one_for_each_object(found, protocol.max_detections) if protocol.tiled else found


def _one_for_each_object(found: Predictions, cap: int) -> Predictions:
    """NMS, after which a box is the mean of the good ones on its object, by the squares of their scores."""
    boxes, scores, labels = found
    kept = batched_nms(boxes, scores, labels, SAME_OBJECT_IOU)[: 2 * cap]
    kept = kept[~_is_part_of_a_better_box(boxes[kept], labels[kept])][:cap]
    is_same = (box_iou(boxes[kept], boxes) > SAME_OBJECT_IOU) & (labels[kept, None] == labels)
    votes = (is_same & (scores >= MIN_VOTE_SHARE * scores[kept, None])) * (scores.square() + 1e-12)
    return Predictions(votes @ boxes / votes.sum(1, keepdim=True), scores[kept], labels[kept])


def _is_part_of_a_better_box(boxes: Tensor, labels: Tensor) -> Tensor:
    """For boxes in falling order of score. A fine tile may take the rotor of a large drone for a small one."""
    left, top, right, bottom = boxes.T.contiguous()
    across = (torch.minimum(right[:, None], right) - torch.maximum(left[:, None], left)).clamp(min=0)
    down = (torch.minimum(bottom[:, None], bottom) - torch.maximum(top[:, None], top)).clamp(min=0)
    inside = across * down > PART_OVERLAP * (right - left) * (bottom - top)
    return (inside & (labels[:, None] == labels)).triu(1).any(0)
