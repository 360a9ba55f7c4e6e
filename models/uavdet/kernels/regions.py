"""RoIAlign as two small matrix products for each region. torchvision's has one thread, and moves single values."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from uavdet.kernels.sampling import neighbours
from uavdet.layers.tokens import no_autocast


class _Axis(NamedTuple):
    cells: slice
    weights: Tensor  # (bins, cells): a bin's mean of bilinear samples


def _axes(low: Tensor, high: Tensor, bins: int, length: int, sampling_ratio: int) -> list[_Axis]:
    """One side of each region, from its edges in cells."""
    width = ((high - low) / bins)[:, None, None]
    samples = torch.full_like(width, sampling_ratio) if sampling_ratio > 0 else width.ceil().nan_to_num(0)
    steps = torch.arange(max(1, int(samples.max())))
    points = low[:, None, None] + width * (torch.arange(bins)[:, None] + (steps + 0.5) / samples.clamp(min=1))
    share = ((steps < samples) & (points >= -1) & (points <= length)) / samples.clamp(min=1)
    weights = low.new_zeros(len(low), bins, length)
    for cell, weight in neighbours(points.clamp(0, length - 1), length):
        weights.scatter_add_(2, cell.long(), weight * share)
    used = weights.any(1).byte()
    spans = map(slice, used.argmax(1).tolist(), (length - used.flip(1).argmax(1)).tolist(), strict=True)
    return [_Axis(cells, each[:, cells]) for cells, each in zip(spans, weights, strict=True)]


class _Pooled(torch.autograd.Function):
    """On (B, H, W, C), so that the rows of a region are a matrix where they lie."""

    @staticmethod
    def forward(context: Any, maps: Tensor, regions: list[tuple[int, _Axis, _Axis]]) -> Tensor:
        context.regions, context.shape = regions, maps.shape
        pooled = []
        for image, rows, columns in regions:
            bands = rows.weights @ maps[image, rows.cells, columns.cells].flatten(1)
            pooled.append(columns.weights @ bands.view(len(bands), -1, maps.shape[3]))
        return torch.stack(pooled)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        total = gradient.new_zeros(context.shape)
        for (image, rows, columns), own in zip(context.regions, gradient.contiguous(), strict=True):
            total[image, rows.cells, columns.cells].flatten(1).addmm_(
                rows.weights.T, (columns.weights.T @ own).flatten(1)
            )
        return total, None


def pool_regions(maps: Tensor, rois: Tensor, size: tuple[int, int], scale: float, sampling_ratio: int) -> Tensor:
    """Aligned, with averages. (B, C, H, W), and R >= 1 rows of image and corners -> (R, C, *size)."""
    left, top, right, bottom = (rois[:, 1:].detach() * scale - 0.5).T
    rows = _axes(top, bottom, size[0], maps.shape[2], sampling_ratio)
    columns = _axes(left, right, size[1], maps.shape[3], sampling_ratio)
    regions = list(zip(rois[:, 0].long().tolist(), rows, columns, strict=True))
    with no_autocast(maps):
        return _Pooled.apply(maps.permute(0, 2, 3, 1).contiguous(), regions).permute(0, 3, 1, 2)
