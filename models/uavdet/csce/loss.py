"""The IoU-adaptive loss."""

from torch import Tensor

from uavdet.rtdetr.loss import VarifocalLoss, Weights

CLASS_THRESHOLD, BOX_THRESHOLD = 0.5, 0.7


class IoUAdaptiveLoss(VarifocalLoss):
    """Good matches teach the score, and poor ones the box.

    `floor` is the least weight of a match's class term: at the paper's 0, a match under half overlap raises no score.
    `literal` leaves out the two terms that the paper's equations do: L1, and the one that lowers background's score.
    """

    def __init__(self, *, floor: float = 0.0, literal: bool = False) -> None:
        super().__init__()
        self.floor, self.literal = floor, literal

    def weights(self, iou: Tensor) -> Weights:
        kept = 0.0 if self.literal else 1.0
        hit = (iou - CLASS_THRESHOLD).clamp(min=self.floor)[..., None]
        return Weights(hit=hit, miss=kept, l1=kept, overlap=(BOX_THRESHOLD - iou).clamp(min=0))
