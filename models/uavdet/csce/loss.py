"""The IoU-adaptive loss."""

from torch import Tensor

from uavdet.rtdetr.loss import VarifocalLoss, Weights

CLASS_THRESHOLD, BOX_THRESHOLD = 0.5, 0.7


class IoUAdaptiveLoss(VarifocalLoss):
    """Good matches teach the score, and poor ones the box.

    `floor` is the least weight of a match's class term. With `literal`, only what the paper's equations hold is left:
    nothing lowers the score of background, and there is no L1 term.
    """

    def __init__(self, *, floor: float = 0.0, literal: bool = False) -> None:
        super().__init__()
        self.floor, self.literal = floor, literal

    def weights(self, iou: Tensor) -> Weights:
        kept = 0.0 if self.literal else 1.0
        hit = (iou - CLASS_THRESHOLD).clamp(min=self.floor)[..., None]
        return Weights(hit=hit, miss=kept, l1=kept, overlap=(BOX_THRESHOLD - iou).clamp(min=0))
