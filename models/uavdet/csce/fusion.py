"""CSCE and AGFF, which enrich the stride-8 map before the neck reads it."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.layers.attention import attend
from uavdet.layers.tokens import merge_heads, mlp, split_heads, to_map, to_tokens


class CrossScaleContext(nn.Module):
    """The finest map attends to the tokens of all three, as if each were upsampled to its size (CSCE).

    Nearest upsampling by f repeats a key f * f times, which is the same as adding 2 ln f to its logit. So nothing is
    upsampled, and attention takes under half the arithmetic.
    """

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(channels, channels)
        self.key_value = nn.Linear(channels, 2 * channels)
        self.output = nn.Linear(2 * channels, channels)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """(B, C, H, W), and the same at half and a quarter of the size -> (B, C, H, W)."""
        levels = [to_tokens(level) for level in maps]
        pairs = self.key_value(torch.cat(levels, dim=1))
        key, value = (split_heads(part, self.heads) for part in pairs.chunk(2, dim=-1))
        repeats = [self.query.bias.new_full((x.shape[1],), math.log(4**level)) for level, x in enumerate(levels)]
        context = attend(split_heads(self.query(levels[0]), self.heads), key, value, torch.cat(repeats)[None])
        return to_map(self.output(torch.cat([levels[0], merge_heads(context)], dim=-1)), *maps[0].shape[2:])


class GatedFusion(nn.Module):
    """Add deep features to shallow ones, scaled by one learned gate per image (AGFF)."""

    def __init__(self, channels: int, *, hidden: int = 128) -> None:
        super().__init__()
        self.gate = mlp(2 * channels, hidden, 1)

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        """(B, C, H, W) and (B, C, H/4, W/4) -> (B, C, H, W)."""
        # Pooling and scaling both commute with upsampling, so they act on the small map.
        gate = self.gate(torch.cat([shallow.mean((2, 3)), deep.mean((2, 3))], dim=1)).sigmoid()
        return shallow + F.interpolate(gate[..., None, None] * deep, scale_factor=4)
