"""ResNet-vd, RT-DETR's backbone."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.kernels.switch import is_tuned
from uavdet.layers.conv import ConvNorm, chained


class Residual(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, *, bottleneck: bool, project: bool) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            self.branch = nn.Sequential(
                ConvNorm(inputs, width, activation=nn.ReLU),
                ConvNorm(width, width, 3, stride, activation=nn.ReLU),
                ConvNorm(width, self.outputs, activation=nn.Identity),
            )
        else:
            self.branch = nn.Sequential(
                ConvNorm(inputs, width, 3, stride, activation=nn.ReLU),
                ConvNorm(width, width, 3, activation=nn.Identity),
            )
        self.pool = nn.AvgPool2d(2, ceil_mode=True) if stride == 2 else nn.Identity()
        self.shortcut = ConvNorm(inputs, self.outputs, activation=nn.Identity) if project else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.branch(x) + self.shortcut(self.pool(x)), inplace=True)


class ResNet(nn.Module):
    def __init__(self, *, depths: Sequence[int], width: int, bottleneck: bool) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            ConvNorm(3, width // 2, 3, 2, activation=nn.ReLU),
            ConvNorm(width // 2, width // 2, 3, activation=nn.ReLU),
            ConvNorm(width // 2, width, 3, activation=nn.ReLU),
            nn.MaxPool2d(3, 2, 1),
        )
        self.stages = nn.ModuleList()
        self.channels: list[int] = []
        inputs = width
        for level, depth in enumerate(depths):
            blocks = []
            for index in range(depth):
                stride = 2 if level > 0 and index == 0 else 1
                blocks.append(Residual(inputs, width << level, stride, bottleneck=bottleneck, project=index == 0))
                inputs = blocks[-1].outputs
            self.stages.append(nn.Sequential(*blocks))
            self.channels.append(inputs)

    def forward(self, images: Tensor) -> list[Tensor]:
        return chained(
            self._pool_first(images) if is_tuned(images) and self.training else self.stem(images), self.stages
        )[1:]

    def _pool_first(self, images: Tensor) -> Tensor:
        """The stem. ReLU commutes with a maximum, and has a quarter of the values after it."""
        first, second, third, pool = self.stem
        assert isinstance(third, ConvNorm)
        return F.relu(pool(third.norm(third.conv(second(first(images))))))
