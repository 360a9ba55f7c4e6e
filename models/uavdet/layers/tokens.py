"""Moves between feature maps, token sequences and attention heads, and the layers that act on tokens."""

import itertools

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def to_tokens(feature_map: Tensor) -> Tensor:
    """(B, C, H, W) -> (B, H*W, C), row by row."""
    return feature_map.flatten(2).transpose(1, 2)


def to_map(tokens: Tensor, height: int, width: int) -> Tensor:
    """(B, H*W, C) -> (B, C, H, W)."""
    return tokens.unflatten(1, (height, width)).permute(0, 3, 1, 2)


def pad_to_windows(x: Tensor, side: int) -> Tensor:
    height, width = x.shape[2:]
    return F.pad(x, (0, -width % side, 0, -height % side))


def to_windows(x: Tensor, side: int) -> Tensor:
    """(B, C, H, W) -> (B * windows, side * side, C), padded with zeros at the right and bottom."""
    padded = pad_to_windows(x, side)
    batch, channels, height, width = padded.shape
    grid = padded.permute(0, 2, 3, 1).reshape(batch, height // side, side, width // side, side, channels)
    return grid.transpose(2, 3).reshape(-1, side * side, channels)


def from_windows(windows: Tensor, side: int, height: int, width: int) -> Tensor:
    """Undo `to_windows`, for a map that was `height` by `width`."""
    rows, columns, channels = (height + side - 1) // side, (width + side - 1) // side, windows.shape[2]
    grid = windows.reshape(-1, rows, columns, side, side, channels).transpose(2, 3)
    return grid.reshape(-1, rows * side, columns * side, channels).permute(0, 3, 1, 2)[:, :, :height, :width]


def space_to_depth(x: Tensor) -> Tensor:
    """(B, C, H, W) -> (B, 4C, H/2, W/2), by (row, column) parity in the order (0,0), (1,0), (0,1), (1,1)."""
    batch, channels, height, width = x.shape
    cells = x.permute(0, 2, 3, 1).reshape(batch, height // 2, 2, width // 2, 2, channels)
    return cells.permute(0, 1, 3, 4, 2, 5).reshape(batch, height // 2, width // 2, -1).permute(0, 3, 1, 2)


def split_heads(tokens: Tensor, heads: int) -> Tensor:
    """(B, N, C) -> (B, heads, N, C/heads), with the dense last axis that fused attention needs."""
    return (tokens if tokens.stride(-1) == 1 else tokens.contiguous()).unflatten(-1, (heads, -1)).transpose(1, 2)


def merge_heads(tokens: Tensor) -> Tensor:
    """(B, heads, N, D) -> (B, N, heads*D)."""
    return tokens.transpose(1, 2).flatten(2)


def pick(tokens: Tensor, chosen: Tensor) -> Tensor:
    """(..., N, C) and (..., K) indices -> (..., K, C). Unlike `take_along_dim`, it exports for any batch size."""
    return tokens.gather(-2, chosen[..., None].expand(*chosen.shape, tokens.shape[-1]))


def mlp(*widths: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Linear layers through `widths`, with an activation between each two."""
    layers = [layer for pair in itertools.pairwise(widths) for layer in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


def full_precision(x: Tensor) -> Tensor:
    """Raise half precision to fp32, and leave fp64 as it is."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def no_autocast(x: Tensor) -> torch.autocast:
    """A context for coordinates: bf16 moves a box at x = 1000 in 4 px steps, and a drone is 10 px wide."""
    return torch.autocast(x.device.type, enabled=False)
