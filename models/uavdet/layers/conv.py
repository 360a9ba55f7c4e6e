"""Convolution blocks, and their fusion for inference."""

import copy
from typing import TypeVar

import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

ModuleT = TypeVar("ModuleT", bound=nn.Module)


def batch_norm(channels: int) -> nn.BatchNorm2d:
    """Batch norm with the settings of the code base that EFPNet was trained in."""
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.03)


class ConvNorm(nn.Module):
    """A bias-free convolution that keeps the size (or divides it by the stride), batch norm, and an activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        activation: type[nn.Module] = nn.SiLU,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        self.norm: nn.Module = batch_norm(outputs)
        self.activation = nn.ReLU(inplace=True) if activation is nn.ReLU else activation()

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.norm(self.conv(x)))

    def fuse(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


class RepConv(nn.Module):
    """Parallel 3x3 and 1x1 branches that fuse into one 3x3 convolution."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.wide = ConvNorm(channels, channels, 3, activation=nn.Identity)
        self.point: ConvNorm | None = ConvNorm(channels, channels, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        return F.silu(self.wide(x) if self.point is None else self.wide(x) + self.point(x))

    def fuse(self) -> None:
        if self.point is None:
            return
        self.wide.fuse()
        self.point.fuse()
        wide, point = self.wide.conv, self.point.conv
        assert wide.bias is not None and point.bias is not None
        wide.weight = nn.Parameter(wide.weight + F.pad(point.weight, (1, 1, 1, 1)))
        wide.bias = nn.Parameter(wide.bias + point.bias)
        self.point = None


class RepC3(nn.Module):
    """RT-DETR's fusion block: a chain of RepConvs beside a 1x1 shortcut."""

    def __init__(self, inputs: int, outputs: int, expansion: float, repeats: int) -> None:
        super().__init__()
        hidden = int(outputs * expansion)
        self.entry = ConvNorm(inputs, hidden)
        self.chain = nn.Sequential(*(RepConv(hidden) for _ in range(repeats)))
        self.shortcut = ConvNorm(inputs, hidden)
        self.exit = ConvNorm(hidden, outputs) if hidden != outputs else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.exit(self.chain(self.entry(x)) + self.shortcut(x))


def fused(model: ModuleT) -> ModuleT:
    """An eval-mode copy with batch norms and RepConv branches folded into their convolutions."""
    model = copy.deepcopy(model).eval()
    for module in list(model.modules()):
        if isinstance(module, ConvNorm | RepConv):
            module.fuse()
    return model
