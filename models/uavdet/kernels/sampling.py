"""Bilinear sampling as weighted sums of whole rows of channels. `grid_sample` moves one value at a time."""

import itertools
import warnings
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from uavdet.layers.tokens import full_precision, no_autocast


def _summed(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    return F.embedding_bag(rows, table, mode="sum", per_sample_weights=weights)


class _WeightedRows(torch.autograd.Function):
    """`embedding_bag` with a backward pass of half the time, in which no two threads add to one row."""

    @staticmethod
    def forward(context: Any, table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
        context.save_for_backward(table, rows, weights)
        return _summed(table, rows, weights)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor | None]:
        table, rows, weights = context.saved_tensors
        gradient, per_sum, for_weights = gradient.contiguous(), rows.shape[1], None
        if context.needs_input_grad[2]:
            starts = torch.arange(0, rows.numel() + 1, per_sum, dtype=rows.dtype)
            # torch wants no fewer rows than a sum has terms, though terms may repeat.
            wide = table if len(table) >= per_sum else F.pad(table, (0, 0, 0, per_sum))
            with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
                pattern = torch.sparse_csr_tensor(
                    starts, rows.flatten(), weights.flatten(), (len(rows), len(wide)), check_invariants=False
                )
            products = torch.sparse.sampled_addmm(pattern, gradient, wide.T, beta=0)
            for_weights = products.values().view_as(weights)
        ranked, order = rows.flatten().sort(stable=True)
        for_table = F.embedding_bag(
            torch.arange(len(rows), dtype=rows.dtype).repeat_interleave(per_sum).index_select(0, order),
            gradient,
            torch._convert_indices_from_coo_to_csr(ranked, len(table), out_int32=True),
            mode="sum",
            per_sample_weights=weights.flatten().index_select(0, order),
            include_last_offset=True,
        )
        return for_table, None, for_weights


def weighted_rows(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """(N, C), and (R, K) int32 indices into it with their weights -> (R, C) sums, in the weights' precision."""
    with no_autocast(table):
        return (_WeightedRows.apply if torch.is_grad_enabled() else _summed)(table.to(weights.dtype), rows, weights)


def neighbours(position: Tensor, length: Tensor | int) -> list[tuple[Tensor, Tensor]]:
    """The cell on either side of each position, and its weight: 0 outside 0..length-1. Cell i is centred on i."""
    low = position.detach().floor()
    share, before = position - low, low.int()
    found = []
    for cell, weight in ((before, 1 - share), (before + 1, share)):
        inside = cell.clamp(min=0).clamp(max=length - 1)
        found.append((inside, weight * (inside == cell)))
    return found


def read_points(values: Tensor, sizes: Sequence[tuple[int, int]], points: Tensor, weights: Tensor) -> Tensor:
    """What multi-scale deformable attention reads: (B, Q, heads * D), never in half precision.

    `values` is (B, sum of H*W, heads, D) for maps of `sizes`. `points` is (B, Q, heads, levels, P, 2), with x and y as
    fractions of a map, and `weights` is (B, Q, heads, levels * P). Outside a map, values are zero.
    """
    batch, tokens, heads, depth = values.shape
    starts = [0, *itertools.accumulate(height * width for height, width in sizes)][:-1]
    per_level = torch.tensor([*zip(*sizes, strict=True), starts], dtype=torch.int32)
    heights, widths, first = per_level.repeat_interleave(points.shape[4], dim=1)
    x, y = full_precision(points).flatten(3, 4).movedim(-1, 0).contiguous()
    plane = torch.arange(batch, dtype=torch.int32)[:, None] * tokens * heads + torch.arange(heads, dtype=torch.int32)
    origin, weights = plane[:, None, :, None] + first * heads, full_precision(weights)
    across = [(column * heads, share) for column, share in neighbours(x * widths - 0.5, widths)]
    down = [(origin + row * (widths * heads), share * weights) for row, share in neighbours(y * heights - 0.5, heights)]
    corners = list(itertools.product(down, across))
    rows = torch.cat([row + column for (row, _), (column, _) in corners], dim=-1)
    shares = torch.cat([first * second for (_, first), (_, second) in corners], dim=-1)
    read = weighted_rows(values.reshape(-1, depth), rows.flatten(0, 2), shares.flatten(0, 2))
    return read.view(batch, -1, heads * depth)
