"""The anchor-free head of YOLOv5, v8 and 11."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uavdet.layers.conv import ConvNorm
from uavdet.layers.tokens import full_precision, to_tokens
from uavdet.yolo.dense import PRIOR_SIDE, STRIDES, cell_corners

BINS = 16
EXPECTED_OBJECTS = 5


class Cells(NamedTuple):
    """What the head says at each of N cells, never in half precision."""

    logits: Tensor  # (B, N, classes)
    distributions: Tensor  # (B, N, 4, BINS) logits of the distance to the left, top, right and bottom, in strides
    corners: Tensor  # (B, N, 4) in pixels
    centres: Tensor  # (N, 2) in pixels
    strides: Tensor  # (N, 1)


def _branch(inputs: int, width: int, outputs: int, bias: float, *, separable: bool = False) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, width):
        depthwise = [ConvNorm(channels, channels, 3, groups=channels)] if separable else []
        layers += [*depthwise, ConvNorm(channels, width, 1 if separable else 3)]
    last = nn.Conv2d(width, outputs, 1)
    nn.init.constant_(last.get_parameter("bias"), bias)
    return nn.Sequential(*layers, last)


class AnchorFreeHead(nn.Module):
    """With `separable`, the class branch is depthwise, as in YOLO11."""

    def __init__(self, channels: Sequence[int], classes: int, *, separable: bool) -> None:
        super().__init__()
        box_width, class_width = max(4 * BINS, channels[0] // 4), max(channels[0], min(classes, 100))
        self.boxes = nn.ModuleList(_branch(inputs, box_width, 4 * BINS, bias=1) for inputs in channels)
        self.classes = nn.ModuleList()
        for inputs, stride in zip(channels, STRIDES, strict=True):
            prior = EXPECTED_OBJECTS / classes / (PRIOR_SIDE / stride) ** 2
            self.classes.append(_branch(inputs, class_width, classes, math.log(prior), separable=separable))
        # A constant, which the published counts include.
        self.bins = nn.Parameter(torch.arange(float(BINS)), requires_grad=False)

    def cells(self, maps: Sequence[Tensor]) -> Cells:
        distributions, logits = (
            full_precision(torch.cat([to_tokens(branch(x)) for branch, x in zip(branches, maps, strict=True)], dim=1))
            for branches in (self.boxes, self.classes)
        )
        distributions = distributions.unflatten(-1, (4, BINS))
        origins, strides = cell_corners(maps, logits.dtype)
        centres = (origins + 0.5) * strides
        before, after = ((distributions.softmax(-1) * self.bins).sum(-1) * strides).chunk(2, dim=-1)
        return Cells(logits, distributions, torch.cat([centres - before, centres + after], dim=-1), centres, strides)

    def forward(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        cells = self.cells(maps)
        return cells.corners, cells.logits.sigmoid()
