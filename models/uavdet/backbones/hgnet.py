"""HGNetv2-L, the backbone of RT-DETR-L."""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.layers.conv import ConvNorm, Skip, chained

UNITS = 6
conv_relu = functools.partial(ConvNorm, activation=nn.ReLU)


class Stem(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.entry = conv_relu(3, 32, 3, 2)
        self.squeeze = conv_relu(32, 16, 2, padding=0)
        self.expand = conv_relu(16, 32, 2, padding=0)
        self.exit = nn.Sequential(conv_relu(64, 32, 3, 2), conv_relu(32, 48))

    def forward(self, images: Tensor) -> Tensor:
        x = F.pad(self.entry(images), (0, 1, 0, 1))
        convolved = self.expand(F.pad(self.squeeze(x), (0, 1, 0, 1)))
        return self.exit(torch.cat([F.max_pool2d(x, 2, stride=1), convolved], dim=1))


class Aggregation(nn.Module):
    """Six chained units, joined with their input. A `light` unit is pointwise, then 5x5 depthwise."""

    def __init__(self, inputs: int, width: int, outputs: int, *, light: bool) -> None:
        super().__init__()

        def unit(channels: int) -> nn.Module:
            if not light:
                return conv_relu(channels, width, 3)
            pointwise = ConvNorm(channels, width, activation=nn.Identity)
            return nn.Sequential(pointwise, conv_relu(width, width, 5, groups=width))

        self.units = nn.ModuleList(unit(width if index else inputs) for index in range(UNITS))
        self.exit = nn.Sequential(conv_relu(inputs + UNITS * width, outputs // 2), conv_relu(outputs // 2, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.exit(torch.cat(chained(x, self.units), dim=1))


def _down(channels: int) -> ConvNorm:
    return ConvNorm(channels, channels, 3, 2, groups=channels, activation=nn.Identity)


class HGNetV2(nn.Module):
    channels = (128, 512, 1024, 2048)

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.Sequential(
            nn.Sequential(Stem(), Aggregation(48, 48, 128, light=False)),
            nn.Sequential(_down(128), Aggregation(128, 96, 512, light=False)),
            nn.Sequential(
                _down(512),
                Aggregation(512, 192, 1024, light=True),
                *(Skip(Aggregation(1024, 192, 1024, light=True)) for _ in range(2)),
            ),
            nn.Sequential(_down(1024), Aggregation(1024, 384, 2048, light=True)),
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        return chained(images, self.stages)[1:]
