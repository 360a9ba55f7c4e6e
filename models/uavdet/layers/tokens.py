"""Moves between feature maps, token sequences and attention heads, and the layers that act on tokens."""

import itertools

import torch
from torch import Tensor, nn


def to_tokens(feature_map: Tensor) -> Tensor:
    """(B, C, H, W) -> (B, H*W, C), row by row."""
    return feature_map.flatten(2).transpose(1, 2)


def to_map(tokens: Tensor, height: int, width: int) -> Tensor:
    """(B, H*W, C) -> (B, C, H, W)."""
    return tokens.unflatten(1, (height, width)).permute(0, 3, 1, 2)


def split_heads(tokens: Tensor, heads: int) -> Tensor:
    """(B, N, C) -> (B, heads, N, C/heads), with the dense last axis that fused attention needs."""
    return (tokens if tokens.stride(-1) == 1 else tokens.contiguous()).unflatten(-1, (heads, -1)).transpose(1, 2)


def merge_heads(tokens: Tensor) -> Tensor:
    """(B, heads, N, D) -> (B, N, heads*D)."""
    return tokens.transpose(1, 2).flatten(2)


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
