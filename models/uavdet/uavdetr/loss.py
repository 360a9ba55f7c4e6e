"""Inner-SIoU in place of GIoU. Matching still uses GIoU."""

import torch
from torch import Tensor

from uavdet.boxes import overlaps
from uavdet.rtdetr.loss import VarifocalLoss


class InnerSIoULoss(VarifocalLoss):
    """The IoU of both boxes scaled by `ratio`, less SIoU's penalties for distance and shape."""

    def __init__(self, *, ratio: float = 1.25) -> None:
        super().__init__()
        self.ratio = ratio

    def overlap(self, predicted: Tensor, true: Tensor, giou: Tensor) -> Tensor:
        grown = (torch.cat([box[..., :2], self.ratio * box[..., 2:]], dim=-1) for box in (predicted, true))
        gap = predicted[..., :2] - true[..., :2]
        # The sine of twice the centre line's angle: 0 along an axis, and 1 on a diagonal.
        slant = 2 * (gap[..., :1] * gap[..., 1:]).abs() / gap.square().sum(-1, keepdim=True).clamp(min=1e-12)
        distance = 1 - ((slant - 2) * (gap / overlaps(predicted, true)[2].clamp(min=1e-7)).square()).exp()
        sizes = predicted[..., 2:], true[..., 2:]
        shape = (1 - (-(sizes[0] - sizes[1]).abs() / torch.maximum(*sizes).clamp(min=1e-7)).exp()) ** 4
        return overlaps(*grown)[0] - (distance + shape).sum(-1) / 2
