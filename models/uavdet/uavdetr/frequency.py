"""UAV-DETR's frequency-focused blocks: the filter itself, the stride-8 fusion, and downsampling."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.layers.conv import ConvNorm
from uavdet.layers.tokens import full_precision, space_to_depth
from uavdet.rtdetr.encoder import NeckShape


class FrequencyFocus(nn.Module):
    """Filter a map's spectrum by a mask computed from the map. It starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mask = nn.Conv2d(channels, channels, 1)
        self.signal = nn.Conv2d(channels, channels, 1)
        self.alpha = nn.Parameter(torch.zeros(channels))
        self.beta = nn.Parameter(torch.ones(channels))
        # The published model carries this layer and counts it, but never calls it.
        self.unused = nn.Conv2d(channels, 2 * channels, 3, groups=channels)

    def forward(self, x: Tensor) -> Tensor:
        filtered = torch.fft.ifft2(full_precision(self.mask(x)) * torch.fft.fft2(full_precision(self.signal(x)))).abs()
        return (self.alpha[:, None, None] * filtered + self.beta[:, None, None] * x).to(x.dtype)


def _depthwise(channels: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, kernel, padding=kernel // 2, groups=channels)


class MultiScaleKernel(nn.Module):
    """Depthwise kernels of 1, 3, 5 and 31 beside channel attention and a frequency filter."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.entry = nn.Conv2d(channels, channels, 1)
        self.gains = nn.Conv2d(channels, channels, 1)
        self.local = nn.ModuleList([nn.Conv2d(channels, channels, 1), _depthwise(channels, 3), _depthwise(channels, 5)])
        self.excite = nn.Sequential(
            nn.Conv2d(channels, channels // 4, 1), nn.ReLU(), nn.Conv2d(channels // 4, channels, 1), nn.Sigmoid()
        )
        self.focus = FrequencyFocus(channels)
        self.wide, self.point = _depthwise(channels, 31), _depthwise(channels, 1)
        self.exit = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        opened = F.gelu(self.entry(x))
        gains = self.gains(opened.mean((2, 3), keepdim=True))
        # The published model applies the gains between an FFT and its inverse, which cancel.
        scaled = (gains * opened).abs()
        local = sum(conv(scaled) for conv in self.local) * self.excite(gains)
        return self.exit(F.relu(x + self.wide(opened) + self.point(opened) + self.focus(local)))


class FrequencyFusion(nn.Module):
    """MSFF-FE, for the `neck` slot: the stride-4 map joins in, and a quarter of the channels pass the kernel."""

    def __init__(self, shape: NeckShape) -> None:
        super().__init__()
        self.lateral_channels = shape.hidden // 2
        self.focus = ConvNorm(4 * shape.backbone[0], shape.hidden // 2)
        joined = shape.hidden + shape.backbone[1]
        self.entry = ConvNorm(joined, joined)
        self.kernel = MultiScaleKernel(joined // 4)
        self.exit = ConvNorm(joined, joined)
        self.block = shape.fusion_block(joined)

    def forward(self, maps: Sequence[Tensor], lateral: Tensor) -> Tensor:
        joined = self.entry(torch.cat([self.focus(space_to_depth(maps[0])), lateral, maps[1]], dim=1))
        first, rest = joined.tensor_split([self.kernel.entry.in_channels], dim=1)
        return self.block(self.exit(torch.cat([self.kernel(first), rest], dim=1)))


class FrequencyDownsample(nn.Module):
    """FD, for the `downsample` slot. (B, C, H, W) -> (B, C, H/2, W/2)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.plain = ConvNorm(half, half, 3, 2)
        self.filtered = nn.Sequential(FrequencyFocus(half), ConvNorm(half, half, 3, 2))
        self.pooled = nn.Sequential(nn.MaxPool2d(3, 2, 1), ConvNorm(half, half))
        self.merge = ConvNorm(channels, half)

    def forward(self, x: Tensor) -> Tensor:
        first, second = F.avg_pool2d(x, 2, stride=1).chunk(2, dim=1)
        merged = self.merge(torch.cat([self.filtered(second), self.pooled(second)], dim=1))
        return torch.cat([self.plain(first), merged], dim=1)
