"""Multi-scale deformable attention."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.kernels.linear import project
from uavdet.kernels.sampling import read_points
from uavdet.kernels.switch import is_tuned
from uavdet.layers.tokens import full_precision, no_autocast


class DeformableAttention(nn.Module):
    """Each query reads a few learned points round its box, on every level."""

    def __init__(self, channels: int, heads: int, levels: int = 3, points: int = 4) -> None:
        super().__init__()
        self.layout = (heads, levels, points)
        self.offsets = nn.Linear(channels, heads * levels * points * 2)
        self.weights = nn.Linear(channels, heads * levels * points)
        self.value = nn.Linear(channels, channels)
        self.output = nn.Linear(channels, channels)

        # Each head starts by looking along its own direction, its points at growing distances.
        angles = torch.arange(heads) * (2 * math.pi / heads)
        directions = F.normalize(torch.stack([angles.cos(), angles.sin()], dim=-1), p=math.inf, dim=-1)
        start = directions.view(heads, 1, 1, 2) * torch.arange(1, points + 1).view(1, 1, points, 1)
        self.offsets.bias = nn.Parameter(start.repeat(1, levels, 1, 1).flatten())
        for zeroed in (self.offsets.weight, self.weights.weight, self.weights.bias, self.value.bias, self.output.bias):
            nn.init.zeros_(zeroed)
        nn.init.xavier_uniform_(self.value.weight)
        nn.init.xavier_uniform_(self.output.weight)

    def forward(self, queries: Tensor, boxes: Tensor, memory: Tensor, sizes: Sequence[tuple[int, int]]) -> Tensor:
        """(B, Q, C) queries with (B, Q, 4) boxes, and (B, sum of H*W, C) tokens of maps of `sizes` -> (B, Q, C)."""
        heads, levels, points = self.layout
        batch, count, _ = queries.shape
        values = project(self.value, memory)
        with no_autocast(queries):
            queries = full_precision(queries)
            offsets = self.offsets(queries).view(batch, count, heads, levels, points, 2)
            centre, size = boxes[:, :, None, None, None].split(2, dim=-1)
            # On grid_sample's scale of -1..1, an offset of `points` reaches the edge of the box.
            grids = torch.addcmul(2 * centre - 1, offsets, size / points)
            weights = self.weights(queries).view(batch, count, heads, levels * points).softmax(-1)
            if is_tuned(values):
                read = read_points(values.unflatten(2, (heads, -1)), sizes, (grids + 1) / 2, weights)
            else:
                read = _read_planes(values, sizes, grids, weights)
        return self.output(read)


def _read_planes(values: Tensor, sizes: Sequence[tuple[int, int]], grids: Tensor, weights: Tensor) -> Tensor:
    batch, count, heads = grids.shape[:3]
    levels, samples = values.split([height * width for height, width in sizes], dim=1), []
    for value, grid, size in zip(levels, grids.transpose(1, 2).flatten(0, 1).unbind(2), sizes, strict=True):
        planes = value.transpose(1, 2).to(grid.dtype, memory_format=torch.contiguous_format)
        samples.append(F.grid_sample(planes.reshape(batch * heads, -1, *size), grid, align_corners=False))
    read = (torch.cat(samples, dim=-1) * weights.transpose(1, 2).flatten(0, 1)[:, None]).sum(-1)
    return read.view(batch, -1, count).transpose(1, 2)
