"""HiLo attention, and HCM-Attn, which replaces its low-frequency branch with a ConvMixer block."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.layers.attention import attend
from uavdet.layers.tokens import from_windows, merge_heads, pad_to_windows, split_heads, to_map, to_tokens, to_windows


class WindowAttention(nn.Module):
    """The Hi branch: attention inside non-overlapping windows. (B, C, H, W) -> (B, C/2, H, W)."""

    def __init__(self, channels: int, heads: int, window: int) -> None:
        super().__init__()
        self.heads, self.window = heads, window
        self.qkv = nn.Linear(channels, 3 * (channels // 2), bias=False)
        self.output = nn.Linear(channels // 2, channels // 2)

    def forward(self, x: Tensor) -> Tensor:
        windows = to_windows(x, self.window)
        query, key, value = (split_heads(part, self.heads) for part in self.qkv(windows).chunk(3, dim=-1))
        return from_windows(self.output(merge_heads(attend(query, key, value))), self.window, *x.shape[2:])


class PooledAttention(nn.Module):
    """HiLo's Lo branch: every token attends to the window averages. (B, C, H, W) -> (B, C/2, H, W)."""

    def __init__(self, channels: int, heads: int, window: int) -> None:
        super().__init__()
        self.heads, self.window = heads, window
        self.query = nn.Linear(channels, channels // 2, bias=False)
        self.key_value = nn.Linear(channels, channels, bias=False)
        self.output = nn.Linear(channels // 2, channels // 2)

    def forward(self, x: Tensor) -> Tensor:
        pooled = to_tokens(F.avg_pool2d(pad_to_windows(x, self.window), self.window))
        key, value = (split_heads(part, self.heads) for part in self.key_value(pooled).chunk(2, dim=-1))
        mixed = attend(split_heads(self.query(to_tokens(x)), self.heads), key, value)
        return to_map(self.output(merge_heads(mixed)), x.shape[2], x.shape[3])


class ConvMix(nn.Module):
    """HCM-Attn's Lo branch: depthwise then pointwise mixing, plus a global term. (B, C, H, W) -> (B, C/2, H, W)."""

    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(channels, channels, kernel, padding=kernel // 2, groups=channels)
        self.pointwise = nn.Conv2d(channels, channels // 2, 1)
        self.context = nn.Linear(channels, channels // 2)
        self.alpha = nn.Parameter(torch.ones(1))

    def forward(self, x: Tensor) -> Tensor:
        spatial = self.depthwise(x)
        return F.gelu(self.pointwise(spatial)) + self.alpha * self.context(spatial.mean((2, 3)))[..., None, None]


class TwoBranches(nn.Module):
    """Half the channels from a high-frequency branch and half from a low-frequency one."""

    def __init__(self, high: nn.Module, low: nn.Module) -> None:
        super().__init__()
        self.high, self.low = high, low

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.high(x), self.low(x)], dim=1)


def hilo(channels: int, heads: int, *, window: int = 2) -> TwoBranches:
    return TwoBranches(WindowAttention(channels, heads // 2, window), PooledAttention(channels, heads // 2, window))


def hcm(channels: int, heads: int, *, window: int = 2, kernel: int = 7) -> TwoBranches:
    return TwoBranches(WindowAttention(channels, heads // 2, window), ConvMix(channels, kernel))
