"""Spotter's assignment and loss, in fixed shapes. However small a target is, the cell nearest its centre learns it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from uavdet.boxes import Targets, iou_and_giou
from uavdet.layers.tokens import pick, to_tokens
from uavdet.spotter.head import Cells

SPREAD = 0.2  # a bell's SD as a share of its target's side, and at least half a cell
MIN_NEARNESS = 0.1


@torch.no_grad()
def assign(cells: Cells, truth: Targets) -> tuple[Tensor, Tensor, Tensor]:
    """For `truth` in pixels, three (B, N): each cell's target, its height on that one's bell, and its share of it.

    A bell is 1 at the cell nearest the centre, and 0 far from it.
    """
    spread = (SPREAD * truth.boxes[..., 2:, None]).clamp(min=cells.stride / 2)
    distance = ((cells.centres.flatten(1) - truth.boxes[..., :2, None]) / spread).square().sum(2)  # (B, M, N)
    bells = ((distance.amin(2, keepdim=True) - distance) / 2).clamp(min=-10).exp()
    bells = bells * ((bells > MIN_NEARNESS) & truth.valid[..., None])
    nearness, owner = bells.max(1)
    return owner, nearness, nearness / bells.sum(2).clamp(min=1).gather(1, owner)


def centre_losses(cells: Cells, truth: Targets) -> dict[str, Tensor]:
    """For `truth` in pixels: the quality focal loss, and GIoU. Every target weighs the same, whatever its size."""
    owner, nearness, share = assign(cells, truth)
    iou, giou = iou_and_giou(to_tokens(cells.boxes), pick(truth.boxes, owner))
    logits, quality = to_tokens(cells.logits), nearness * iou.detach().sqrt()
    wanted = torch.zeros_like(logits).scatter_(2, truth.labels.gather(1, owner)[..., None], quality[..., None])
    focal = F.binary_cross_entropy_with_logits(logits, wanted, reduction="none") * (logits.sigmoid() - wanted).square()
    count = truth.valid.sum().clamp(min=1)
    return {"loss_class": focal.sum() / count, "loss_box": ((1 - giou) * share).sum() / count}
