"""FasterNet-T0 (Chen et al., CVPR 2023)."""

import torch
from torch import Tensor, nn

from uavdet.layers.conv import Skip, batch_norm, chained, unfused_conv_norm

DEPTHS = (1, 2, 8, 2)


class PartialConv(nn.Module):
    """A 3x3 convolution on the first quarter of the channels. The rest pass."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels // 4, channels // 4, 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        first, rest = x.tensor_split([self.conv.in_channels], dim=1)
        return torch.cat([self.conv(first), rest], dim=1)


def _block(width: int) -> Skip:
    return Skip(
        PartialConv(width), unfused_conv_norm(width, 2 * width), nn.GELU(), nn.Conv2d(2 * width, width, 1, bias=False)
    )


class FasterNet(nn.Module):
    channels = (40, 80, 160, 320)

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList()
        for inputs, width, depth in zip((3, *self.channels), self.channels, DEPTHS, strict=False):
            patch = 2 if self.stages else 4
            merge = unfused_conv_norm(inputs, width, patch, patch, padding=0)
            self.stages.append(nn.Sequential(merge, *(_block(width) for _ in range(depth))))
        self.norms = nn.ModuleList(map(batch_norm, self.channels))

    def forward(self, images: Tensor) -> list[Tensor]:
        return [norm(x) for norm, x in zip(self.norms, chained(images, self.stages)[1:], strict=True)]
