"""A score and a box at every cell of one map, and the peaks among them."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.boxes import Predictions, to_corners
from uavdet.layers.tokens import full_precision, no_autocast, pick, to_tokens

USUAL_SIDE, MAX_SIDE = 16, 1024  # pixels
START_LOGIT = -5.0
PIXELS_PER_PEAK = 512


class Cells(NamedTuple):
    """Never in half precision."""

    logits: Tensor  # (B, classes, H, W)
    boxes: Tensor  # (B, 4, H, W) centre-form, in pixels
    centres: Tensor  # (2, H, W) of the cells, in pixels
    stride: int


class CentreHead(nn.Module):
    def __init__(self, channels: int, classes: int, stride: int) -> None:
        super().__init__()
        self.stride, self.conv = stride, nn.Conv2d(channels, 4 + classes, 1)
        nn.init.normal_(self.conv.weight, std=0.01)
        self.conv.bias = nn.Parameter(torch.tensor([0.0] * 4 + [START_LOGIT] * classes))

    def forward(self, x: Tensor, mirrored: Tensor | None = None) -> Cells:
        """`mirrored` is the map of the mirror image, flipped back. With it, a cell says the mean of both."""
        with no_autocast(x):
            raw = self.conv(full_precision(x)).contiguous()
            if mirrored is not None:
                other = self.conv(full_precision(mirrored))
                raw = (raw + torch.cat([-other[:, :1], other[:, 1:]], 1)) / 2
        rows, columns = (torch.arange(n, dtype=raw.dtype, device=raw.device) for n in raw.shape[2:])
        centres = (torch.stack(torch.meshgrid(columns, rows, indexing="xy")) + 0.5) * self.stride
        sides = USUAL_SIDE * raw[:, 2:4].clamp(max=math.log(MAX_SIDE / USUAL_SIDE)).exp()
        return Cells(raw[:, 4:], torch.cat([centres + raw[:, :2] * (USUAL_SIDE / 2), sides], 1), centres, self.stride)


def peaks(cells: Cells) -> Predictions:
    """The best cells that no neighbour beats. A box is the mean of nine cells', by the squares of their scores."""
    scores, places = cells.logits.sigmoid(), math.prod(cells.logits.shape[2:])
    count = max(1, places * cells.stride**2 // PIXELS_PER_PEAK)
    best, chosen = (scores * (F.max_pool2d(cells.logits, 3, 1, 1) <= cells.logits)).flatten(1).topk(count)
    weights = scores.amax(1, keepdim=True).square() + 1e-12
    sums = pick(to_tokens(F.avg_pool2d(torch.cat([cells.boxes * weights, weights], 1), 3, 1, 1)), chosen % places)
    return Predictions(to_corners(sums[..., :4] / sums[..., 4:]), best, chosen // places)
