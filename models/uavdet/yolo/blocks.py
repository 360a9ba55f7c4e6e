"""The blocks of YOLOv5, v8 and 11."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from uavdet.layers.attention import attend
from uavdet.layers.conv import ConvNorm, Skip, chained
from uavdet.layers.tokens import merge_heads, split_heads, to_map, to_tokens

Unit = Callable[[int], nn.Module]  # a width -> a module that keeps it
KEY_WIDTH, VALUE_WIDTH = 32, 64


def bottleneck(channels: int, *, kernel: int = 3, expansion: float = 1, shortcut: bool = True) -> nn.Module:
    hidden = int(channels * expansion)
    return (Skip if shortcut else nn.Sequential)(ConvNorm(channels, hidden, kernel), ConvNorm(hidden, channels, 3))


class C3(nn.Module):
    """A chain of units beside a 1x1 bypass, each at half the output's width."""

    def __init__(self, inputs: int, outputs: int, repeats: int, unit: Unit) -> None:
        super().__init__()
        self.chain = nn.Sequential(ConvNorm(inputs, outputs // 2), *(unit(outputs // 2) for _ in range(repeats)))
        self.bypass = ConvNorm(inputs, outputs // 2)
        self.exit = ConvNorm(outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.exit(torch.cat([self.chain(x), self.bypass(x)], dim=1))


class C2f(nn.Module):
    """Half the channels pass a chain of units, and every step of the chain reaches the output."""

    def __init__(self, inputs: int, outputs: int, repeats: int, unit: Unit, expansion: float = 0.5) -> None:
        super().__init__()
        hidden = int(outputs * expansion)
        self.entry = ConvNorm(inputs, 2 * hidden)
        self.units = nn.ModuleList(unit(hidden) for _ in range(repeats))
        self.exit = ConvNorm((2 + repeats) * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        bypass, start = self.entry(x).chunk(2, dim=1)
        return self.exit(torch.cat([bypass, *chained(start, self.units)], dim=1))


def pooled_pyramid(x: Tensor) -> Tensor:
    """`x` beside its maxima over 5, 9 and 13 cells, which three chained pools of 5 give."""
    return torch.cat(chained(x, [nn.MaxPool2d(5, 1, 2)] * 3), dim=1)


class SPPF(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.entry = ConvNorm(channels, channels // 2)
        self.exit = ConvNorm(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.exit(pooled_pyramid(self.entry(x)))


class MapAttention(nn.Module):
    """Global attention on a map, with a depthwise convolution of the values for position."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.heads = channels // VALUE_WIDTH
        self.qkv = ConvNorm(channels, 2 * channels, activation=nn.Identity)
        self.position = ConvNorm(channels, channels, 3, groups=channels, activation=nn.Identity)
        self.output = ConvNorm(channels, channels, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        heads = split_heads(to_tokens(self.qkv(x)), self.heads)
        query, key, value = heads.split([KEY_WIDTH, KEY_WIDTH, VALUE_WIDTH], dim=-1)
        mixed, values = (to_map(merge_heads(part), *x.shape[2:]) for part in (attend(query, key, value), value))
        return self.output(mixed + self.position(values))


class C2PSA(nn.Module):
    """Half the channels pass attention and a feed-forward layer."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.entry = ConvNorm(channels, channels)
        self.block = nn.Sequential(
            Skip(MapAttention(half)), Skip(ConvNorm(half, channels), ConvNorm(channels, half, activation=nn.Identity))
        )
        self.exit = ConvNorm(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        bypass, attended = self.entry(x).chunk(2, dim=1)
        return self.exit(torch.cat([bypass, self.block(attended)], dim=1))
