"""Box arithmetic and the padded targets that every model trains on."""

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
        # A spare image with one target keeps M above zero.
        columns = ([*rows, rows[0].new_zeros(1, *rows[0].shape[1:])] for rows in (boxes, labels, valid))
        return cls(*(pad_sequence(rows, batch_first=True)[:-1] for rows in columns))


class Predictions(NamedTuple):
    """A fixed number of detections an image."""

    boxes: Tensor  # (B, Q, 4) corners in input pixels
    scores: Tensor  # (B, Q) in 0..1
    labels: Tensor  # (B, Q) int64


def to_corners(boxes: Tensor) -> Tensor:
    centre, size = boxes.split(2, dim=-1)
    return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


def to_centres(boxes: Tensor) -> Tensor:
    low, high = boxes.split(2, dim=-1)
    return torch.cat([(low + high) / 2, high - low], dim=-1)


def iou_and_giou(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of broadcastable (..., 4) centre-form boxes. Finite for boxes with no area."""
    (low1, high1), (low2, high2) = to_corners(first).split(2, dim=-1), to_corners(second).split(2, dim=-1)
    overlap = _area((torch.minimum(high1, high2) - torch.maximum(low1, low2)).clamp(min=0))
    union = (_area(first[..., 2:]) + _area(second[..., 2:]) - overlap).clamp(min=1e-12)
    hull = _area(torch.maximum(high1, high2) - torch.minimum(low1, low2)).clamp(min=1e-12)
    iou = overlap / union
    return iou, iou - (hull - union) / hull


def _area(size: Tensor) -> Tensor:
    # Not prod(): its backward pass reads from the device to look for zeros.
    width, height = size.unbind(-1)
    return width * height


def logit(fraction: Tensor) -> Tensor:
    """The inverse of the sigmoid, finite at 0 and 1."""
    return (fraction.clamp(min=1e-5) / (1 - fraction).clamp(min=1e-5)).log()
