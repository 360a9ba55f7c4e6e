"""YOLOv7's anchor head, its SimOTA assignment and its loss, in fixed shapes and with no read from the device."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.boxes import Targets, complete_iou, overlaps, to_corners
from uavdet.layers.tokens import full_precision, to_tokens
from uavdet.yolo.dense import PRIOR_SIDE, STRIDES, cell_corners

ANCHORS = (((12, 16), (19, 36), (40, 28)), ((36, 75), (76, 55), (72, 146)), ((142, 110), (192, 243), (459, 401)))
PER_CELL, MAX_RATIO, TOP_OVERLAPS, OVERLAP_COST = 3, 4, 10, 3
BOX_GAIN, OBJECT_GAIN, CLASS_GAIN = 0.05, 0.7, 0.3 / 80  # the last is for each class
LEVEL_WEIGHTS = (4, 1, 0.4)


class Anchored(NamedTuple):
    """What the head says at each of N anchors, by level, cell and anchor. Never in half precision."""

    boxes: Tensor  # (B, N, 4) centre form, in pixels
    objectness: Tensor  # (B, N) logits
    logits: Tensor  # (B, N, classes)
    anchors: Tensor  # (levels, PER_CELL, 2) sizes in pixels
    grids: Sequence[tuple[int, int]]  # each level's rows and columns


class ImplicitConv(nn.Module):
    """A 1x1 convolution between a learned shift and a learned scale."""

    def __init__(self, inputs: int, classes: int, stride: int) -> None:
        super().__init__()
        self.shift = nn.Parameter(0.02 * torch.randn(inputs))
        self.conv = nn.Conv2d(inputs, PER_CELL * (5 + classes), 1)
        self.scale = nn.Parameter(1 + 0.02 * torch.randn(self.conv.out_channels))
        bias = self.conv.get_parameter("bias").detach().view(PER_CELL, -1)
        bias[:, 4] += math.log(8 / (PRIOR_SIDE / stride) ** 2)
        bias[:, 5:] += math.log(0.6 / (classes - 0.99))

    def forward(self, x: Tensor) -> Tensor:
        return full_precision(self.conv(x + self.shift[:, None, None])) * self.scale[:, None, None]


class AnchorHead(nn.Module):
    anchors: Tensor

    def __init__(self, channels: Sequence[int], classes: int) -> None:
        super().__init__()
        self.levels = nn.ModuleList(ImplicitConv(c, classes, s) for c, s in zip(channels, STRIDES, strict=True))
        self.register_buffer("anchors", torch.tensor(ANCHORS, dtype=torch.float32), persistent=False)

    def anchored(self, maps: Sequence[Tensor]) -> Anchored:
        raw = [to_tokens(level(x)).unflatten(-1, (PER_CELL, -1)) for level, x in zip(self.levels, maps, strict=True)]
        sizes = [(2 * x[..., 2:4].sigmoid()).square() * anchors for x, anchors in zip(raw, self.anchors, strict=True)]
        joined = torch.cat(raw, dim=1)
        origins, strides = cell_corners(maps, joined.dtype)
        centres = (2 * joined[..., :2].sigmoid() - 0.5 + origins[:, None]) * strides[:, None]
        boxes, joined = torch.cat([centres, torch.cat(sizes, dim=1)], dim=-1).flatten(1, 2), joined.flatten(1, 2)
        return Anchored(boxes, joined[..., 4], joined[..., 5:], self.anchors, [(x.shape[2], x.shape[3]) for x in maps])

    def forward(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        anchored = self.anchored(maps)
        scores = anchored.objectness.sigmoid()[..., None]
        # With one class, the class logit is never trained.
        return to_corners(anchored.boxes), scores * anchored.logits.sigmoid() if anchored.logits.shape[
            2
        ] > 1 else scores


def candidates(anchored: Anchored, truth: Targets) -> tuple[Tensor, Tensor]:
    """Two (B, levels, K): indices of the anchors in each target's cell and its two nearest neighbours, and which of
    them exist and suit its size."""
    indices, usable, start = [], [], 0
    each_anchor = torch.arange(PER_CELL, device=truth.boxes.device)
    for (rows, columns), stride, anchors in zip(anchored.grids, STRIDES, anchored.anchors, strict=True):
        ratio = truth.boxes[..., None, 2:] / anchors
        suits = (torch.maximum(ratio, 1 / ratio).amax(-1) < MAX_RATIO) & truth.valid[..., None]
        centre = truth.boxes[..., :2] / stride
        (x, y), (near_x, near_y) = (
            centre.long().unbind(-1),
            ((centre + 0.5).floor() * 2 - centre.floor() - 1).long().unbind(-1),
        )
        column, row = torch.stack([x, near_x, x], dim=-1), torch.stack([y, y, near_y], dim=-1)
        exists = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        indices.append((start + (row * columns + column) * exists)[..., None] * PER_CELL + each_anchor)
        usable.append(exists[..., None] & suits[:, :, None])
        start += rows * columns
    return torch.stack(indices, dim=1).flatten(2), torch.stack(usable, dim=1).flatten(2)


@torch.no_grad()
def sim_ota(boxes: Tensor, scores: Tensor, usable: Tensor, truth: Targets) -> tuple[Tensor, Tensor]:
    """Of K candidates with (B, K, classes) scores, two (B, K): each one's target, and whether it has one."""
    allowed = truth.valid[..., None] & usable[:, None]
    iou = overlaps(truth.boxes[:, :, None], boxes[:, None])[0] * allowed
    logits = scores.sqrt().logit(1e-7)
    own = logits.transpose(1, 2).take_along_dim(truth.labels[..., None], dim=1)
    cost = (F.softplus(logits).sum(-1)[:, None] - own - OVERLAP_COST * (iou + 1e-8).log()).masked_fill(
        ~allowed, torch.inf
    )

    quota = iou.topk(TOP_OVERLAPS).values.sum(-1, keepdim=True).floor().clamp(min=1)
    within = torch.arange(TOP_OVERLAPS, device=cost.device) < quota
    chosen = torch.zeros_like(allowed).scatter_(2, cost.topk(TOP_OVERLAPS, largest=False).indices, within) & allowed
    claims = chosen.sum(1)
    return torch.where(claims > 1, cost.argmin(1), chosen.byte().argmax(1)), claims > 0


def anchor_losses(anchored: Anchored, truth: Targets) -> dict[str, Tensor]:
    """For `truth` in pixels. As in the published model, the terms grow with the batch."""
    index, usable = candidates(anchored, truth)
    batch, levels, _ = index.shape
    index, classes = index.flatten(1), anchored.logits.shape[2]
    boxes, logits = (x.take_along_dim(index[..., None], dim=1) for x in (anchored.boxes, anchored.logits))
    scores = logits.sigmoid() * anchored.objectness.take_along_dim(index, dim=1).sigmoid()[..., None]
    owner, positive = sim_ota(boxes, scores, usable.flatten(1), truth)
    ciou = complete_iou(boxes, truth.boxes.take_along_dim(owner[..., None], dim=1))

    def level_means(term: Tensor) -> Tensor:
        total, count = (x.view(batch, levels, -1).sum((0, 2)) for x in (term * positive, positive))
        return (total / count.clamp(min=1)).sum()

    wanted = torch.zeros_like(anchored.objectness).scatter_reduce_(1, index, ciou.detach() * positive, "amax")
    missed = F.binary_cross_entropy_with_logits(anchored.objectness, wanted, reduction="none")
    by_level = missed.split([rows * columns * PER_CELL for rows, columns in anchored.grids], dim=1)
    objectness = torch.stack([weight * x.mean() for weight, x in zip(LEVEL_WEIGHTS, by_level, strict=True)]).sum()
    terms = {"loss_box": BOX_GAIN * level_means(1 - ciou), "loss_object": OBJECT_GAIN * objectness}
    if classes > 1:
        hit = torch.zeros_like(logits).scatter_(2, truth.labels.take_along_dim(owner, dim=1)[..., None], 1)
        wrong = F.binary_cross_entropy_with_logits(logits, hit, reduction="none")
        terms["loss_class"] = CLASS_GAIN * level_means(wrong.sum(-1))
    return {name: batch * term for name, term in terms.items()}
