"""Hungarian matching and RT-DETR's loss, over all sets of predictions at once."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from uavdet.boxes import Targets, iou_and_giou
from uavdet.host import on_host
from uavdet.rtdetr.decoder import Outputs
from uavdet.rtdetr.denoising import Denoising

L1_GAIN, GIOU_GAIN, CLASS_COST_GAIN = 5.0, 2.0, 2.0


class Assignment(NamedTuple):
    """What each query is held to. The leading axes broadcast against (sets, B, Q)."""

    boxes: Tensor
    labels: Tensor
    positive: Tensor


@torch.no_grad()
def match(outputs: Outputs, targets: Targets) -> Tensor:
    """(sets, B, Q): the index of each query's target, or -1. A training step's only read from the device."""
    probability = outputs.logits.sigmoid().take_along_dim(targets.labels[None, :, None], dim=-1)
    hit = 0.25 * (1 - probability) ** 2 * -(probability + 1e-8).log()
    miss = 0.75 * probability**2 * -(1 - probability + 1e-8).log()
    predicted, true = outputs.boxes[..., None, :], targets.boxes[:, None]
    distance, giou = (predicted - true).abs().sum(-1), iou_and_giou(predicted, true)[1]
    cost = CLASS_COST_GAIN * (hit - miss) + L1_GAIN * distance - GIOU_GAIN * giou
    # Padding travels as infinity in the same copy. A diverged model still matches, and shows in its loss.
    return on_host(_cheapest, cost.nan_to_num(1e6, 1e6, 1e6).masked_fill(~targets.valid[:, None], torch.inf))


def _cheapest(costs: np.ndarray) -> np.ndarray:
    assigned = np.full(costs.shape[:3], -1)
    for image, count in enumerate(np.isfinite(costs[0, :, 0]).sum(-1)):
        for index in range(len(costs) if count else 0):
            queries, matched = linear_sum_assignment(costs[index, image, :, :count])
            assigned[index, image, queries] = matched
    return assigned


class Weights(NamedTuple):
    """Factors on the terms of each query."""

    hit: Tensor | float = 1.0  # the class term of a matched query's own class
    miss: Tensor | float = 1.0  # every other class term
    l1: Tensor | float = 1.0
    overlap: Tensor | float = 1.0


class VarifocalLoss(nn.Module):
    """The `loss` slot: each query's class, L1 and overlap terms, weighted but not yet summed or normalised."""

    def weights(self, iou: Tensor) -> Weights:
        """Given each query's detached IoU with its target."""
        return Weights()

    def overlap(self, predicted: Tensor, true: Tensor, giou: Tensor) -> Tensor:
        """What the overlap term raises towards 1."""
        return giou

    def forward(self, outputs: Outputs, truth: Assignment) -> Tensor:
        """-> (3, sets, B, Q)."""
        iou, giou = iou_and_giou(outputs.boxes, truth.boxes)
        weights = self.weights(iou.detach())
        classes = torch.arange(outputs.logits.shape[-1], device=iou.device)
        hit = (truth.labels[..., None] == classes) & truth.positive[..., None]
        quality = iou.detach()[..., None] * hit
        focus = torch.where(hit, weights.hit * quality, weights.miss * 0.75 * outputs.logits.detach().sigmoid() ** 2)
        varifocal = F.binary_cross_entropy_with_logits(outputs.logits, quality, focus, reduction="none").sum(-1)
        l1 = weights.l1 * L1_GAIN * (outputs.boxes - truth.boxes).abs().sum(-1)
        overlap = weights.overlap * GIOU_GAIN * (1 - self.overlap(outputs.boxes, truth.boxes, giou))
        return torch.stack([varifocal, l1 * truth.positive, overlap * truth.positive])


def set_losses(
    terms: nn.Module, proposals: Outputs, decoded: Outputs, targets: Targets, denoising: Denoising | None
) -> dict[str, Tensor]:
    """Each term summed over the proposals, every decoder layer and every layer's denoising slots, per target."""
    slots = 0 if denoising is None else denoising.labels.shape[1]
    count = targets.valid.sum().clamp(min=1)
    ordinary = Outputs(*(torch.cat([a, b[:, :, slots:]]) for a, b in zip(proposals, decoded, strict=True)))
    assigned = match(ordinary, targets)
    index = assigned.clamp(min=0)
    boxes = targets.boxes[None].take_along_dim(index[..., None], dim=2)
    truth = Assignment(boxes, targets.labels[None].take_along_dim(index, dim=2), assigned >= 0)
    total = terms(ordinary, truth).sum((1, 2, 3)) / count
    if denoising is not None:
        truth = Assignment(targets.boxes[:, denoising.target], targets.labels[:, denoising.target], denoising.positive)
        noised = terms(Outputs(*(part[:, :, :slots] for part in decoded)), truth) * denoising.used
        total = total + noised.sum((1, 2, 3)) / (count * denoising.groups.clamp(min=1))
    return dict(zip(("loss_class", "loss_l1", "loss_giou"), total.unbind(), strict=True))
