"""Contrastive denoising queries, in a fixed number of slots."""

from typing import NamedTuple

import torch
from torch import Tensor

from uavdet.boxes import Targets, logit, to_centres, to_corners

LABEL_NOISE = 0.25


class Denoising(NamedTuple):
    """S slots an image, filled with groups of m positive then m negative copies of the targets.

    m is the most targets that any image of the batch has, up to S/2. It stays on the device, and decides no shape.
    """

    labels: Tensor  # (B, S); the class count where a slot has no target
    box_logits: Tensor  # (B, S, 4)
    blocked: Tensor  # (S + Q, S + Q) bool: the row may not attend to the column
    target: Tensor  # (S,) index of the target that a slot copies
    positive: Tensor  # (B, S) bool
    used: Tensor  # (S,) bool; False for the slots left over after the last whole group
    groups: Tensor  # () how many whole groups there are


def denoising_queries(targets: Targets, *, pairs: int, queries: int, classes: int) -> Denoising:
    """Noised copies of `targets`: up to `pairs` positive and as many negative ones an image."""
    device = targets.boxes.device
    most = targets.valid.sum(1).max()
    group_size = most.clamp(1, pairs)
    groups = (pairs // group_size) * (most > 0)
    slots = torch.arange(2 * pairs, device=device)
    group, target = slots // (2 * group_size), slots % group_size
    negative = (slots // group_size) % 2 == 1
    used = group < groups
    filled = targets.valid[:, target] & used

    labels = targets.labels[:, target]
    redrawn = torch.rand(labels.shape, device=device) < LABEL_NOISE
    labels = torch.where(redrawn, torch.randint_like(labels, classes), labels).masked_fill(~filled, classes)

    # Each edge moves by up to half the box (positive), or by a half to a whole box (negative).
    boxes = targets.boxes[:, target] * filled[..., None]
    shift = (torch.rand_like(boxes) + negative[:, None]) * (torch.randint_like(boxes, 2) * 2 - 1)
    noised = (to_corners(boxes) + shift * boxes[..., 2:].repeat(1, 1, 2) / 2).clamp(0, 1)

    # Everything sees the ordinary queries (group -1); a denoising slot is seen by its own group alone.
    owner = torch.cat([group, group.new_full((queries,), -1)])
    blocked = (owner[:, None] != owner) & (owner >= 0)
    return Denoising(labels, logit(to_centres(noised)), blocked, target, filled & ~negative, used, groups)
