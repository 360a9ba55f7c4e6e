"""Task-aligned assignment and the loss of YOLOv5, v8 and 11, in fixed shapes and with no read from the device."""

import torch
import torch.nn.functional as F
from torch import Tensor

from uavdet.boxes import Targets, complete_iou, to_centres, to_corners
from uavdet.yolo.head import BINS, Cells

BOX_GAIN, CLASS_GAIN, DISTRIBUTION_GAIN = 7.5, 0.5, 1.5
CELLS_PER_TARGET, SCORE_POWER, OVERLAP_POWER = 10, 0.5, 6


@torch.no_grad()
def assign(cells: Cells, truth: Targets) -> tuple[Tensor, Tensor]:
    """For `truth` in pixels, two (B, N): the index of each cell's target, and the score it should give (0 if none)."""
    low, high = to_corners(truth.boxes)[:, :, None].chunk(2, dim=-1)
    inside = (torch.minimum(cells.centres - low, high - cells.centres).amin(-1) > 1e-9) & truth.valid[..., None]
    overlap = complete_iou(truth.boxes[:, :, None], to_centres(cells.corners)[:, None]).clamp(min=0) * inside
    scores = cells.logits.sigmoid().transpose(1, 2).take_along_dim(truth.labels[..., None], dim=1)
    alignment = scores**SCORE_POWER * overlap**OVERLAP_POWER  # (B, M, N)
    chosen = torch.zeros_like(inside).scatter_(2, alignment.topk(CELLS_PER_TARGET).indices, True) & inside

    claims = chosen.sum(1, keepdim=True)
    owner = torch.where(claims > 1, overlap.argmax(1, keepdim=True), chosen.byte().argmax(1, keepdim=True))
    owned = torch.zeros_like(chosen).scatter_(1, owner, claims > 0)
    alignment, overlap = alignment * owned, overlap * owned
    quality = alignment * overlap.amax(2, keepdim=True) / (alignment.amax(2, keepdim=True) + 1e-9)
    return owner[:, 0], quality.amax(1)


def aligned_losses(cells: Cells, truth: Targets) -> dict[str, Tensor]:
    """For `truth` in pixels. As in the published models, the terms grow with the batch."""
    owner, quality = assign(cells, truth)
    boxes, labels = truth.boxes.take_along_dim(owner[..., None], dim=1), truth.labels.take_along_dim(owner, dim=1)
    wanted = torch.zeros_like(cells.logits).scatter_(2, labels[..., None], quality[..., None])

    low, high = to_corners(boxes).chunk(2, dim=-1)
    distances = (torch.cat([cells.centres - low, high - cells.centres], dim=-1) / cells.strides).clamp(0, BINS - 1.01)
    # Each distance is shared between the two bins round it.
    below = distances.long()
    likelihood = cells.distributions.log_softmax(-1).take_along_dim(torch.stack([below, below + 1], dim=-1), dim=-1)
    cross_entropy = -torch.lerp(likelihood[..., 0], likelihood[..., 1], distances - below).mean(-1)

    scale = len(owner) / quality.sum().clamp(min=1)
    return {
        "loss_box": BOX_GAIN * scale * ((1 - complete_iou(to_centres(cells.corners), boxes)) * quality).sum(),
        "loss_class": CLASS_GAIN * scale * F.binary_cross_entropy_with_logits(cells.logits, wanted, reduction="sum"),
        "loss_distribution": DISTRIBUTION_GAIN * scale * (cross_entropy * quality).sum(),
    }
