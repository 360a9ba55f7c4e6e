"""Box arithmetic and the padded targets that every model trains on."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


class Targets(NamedTuple):
    """The truth of a batch, padded to M >= 1 slots an image. An image's real targets come first."""

    boxes: Tensor  # (B, M, 4) centre x, centre y, width, height, as fractions of the image; zero where not valid
    labels: Tensor  # (B, M) int64; zero where not valid
    valid: Tensor  # (B, M) bool

    @classmethod
    def pad(cls, boxes: Sequence[Tensor], labels: Sequence[Tensor]) -> Self:
        """Pack one (N, 4) and one (N,) tensor per image; N may be 0."""
        valid = [torch.ones_like(row, dtype=torch.bool) for row in labels]
        return cls(*(_padded(rows, 1) for rows in (boxes, labels, valid)))

    def in_pixels(self, images: Tensor) -> Tensor:
        """(B, M, 4) centre-form boxes in the pixels of `images`."""
        return scaled(self.boxes, images.shape[3], images.shape[2])


class Predictions(NamedTuple):
    """A fixed number of detections an image. Padding has a score of 0 and no area."""

    boxes: Tensor  # (B, Q, 4) corners in input pixels
    scores: Tensor  # (B, Q) in 0..1
    labels: Tensor  # (B, Q) int64

    @classmethod
    def pad(cls, images: Sequence[tuple[Tensor, Tensor, Tensor]], count: int) -> Self:
        """Pack each image's boxes, scores and labels, of which it has at most `count`."""
        return cls(*(_padded(rows, count) for rows in zip(*images, strict=True)))


def _padded(rows: Sequence[Tensor], length: int) -> Tensor:
    """Stack `rows`, padded with zeros to the longest of them or to `length`."""
    return pad_sequence([*rows, rows[0].new_zeros(length, *rows[0].shape[1:])], batch_first=True)[:-1]


def to_corners(boxes: Tensor) -> Tensor:
    centre, size = boxes.split(2, dim=-1)
    return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


def to_centres(boxes: Tensor) -> Tensor:
    low, high = boxes.split(2, dim=-1)
    return torch.cat([(low + high) / 2, high - low], dim=-1)


def scaled(boxes: Tensor, width: float, height: float) -> Tensor:
    """Multiply the x and y columns of (..., 4) boxes, with no copy from the host."""
    return torch.stack([column * side for column, side in zip(boxes.unbind(-1), (width, height) * 2, strict=True)], -1)


def overlaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Of broadcastable (..., 4) centre-form boxes: IoU, the union's area, and the (..., 2) size of their hull."""
    (low1, high1), (low2, high2) = to_corners(first).split(2, dim=-1), to_corners(second).split(2, dim=-1)
    shared = _area((torch.minimum(high1, high2) - torch.maximum(low1, low2)).clamp(min=0))
    union = (_area(first[..., 2:]) + _area(second[..., 2:]) - shared).clamp(min=1e-12)
    hull = torch.maximum(high1, high2) - torch.minimum(low1, low2)
    return shared / union, union, hull


def iou_and_giou(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU. Finite for boxes with no area."""
    iou, union, hull_size = overlaps(first, second)
    hull = _area(hull_size).clamp(min=1e-12)
    return iou, iou - (hull - union) / hull


def complete_iou(first: Tensor, second: Tensor) -> Tensor:
    """CIoU of broadcastable centre-form boxes: IoU less penalties for the centres' gap and the aspect ratios'."""
    iou, _, hull = overlaps(first, second)
    gap = (first[..., :2] - second[..., :2]).square().sum(-1)
    diagonal = hull.square().sum(-1).clamp(min=1e-12)
    first_angle, second_angle = ((box[..., 2] / box[..., 3].clamp(min=1e-7)).atan() for box in (first, second))
    aspect = (2 / math.pi * (first_angle - second_angle)).square()
    return iou - gap / diagonal - aspect * (aspect / (aspect + 1 - iou + 1e-7)).detach()


def _area(size: Tensor) -> Tensor:
    # Not prod(): its backward pass reads from the device to look for zeros.
    width, height = size.unbind(-1)
    return width * height


def logit(fraction: Tensor) -> Tensor:
    """The inverse of the sigmoid, finite at 0 and 1."""
    return (fraction.clamp(min=1e-5) / (1 - fraction).clamp(min=1e-5)).log()
