"""Convolution blocks, and their fusion for inference."""

import copy
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from uavdet.kernels.gradients import with_dense_gradient


def batch_norm(channels: int) -> nn.BatchNorm2d:
    """Batch norm with the settings of the code base that EFPNet was trained in."""
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.03)


def unfused_conv_norm(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, *, padding: int | None = None, groups: int = 1
) -> nn.Sequential:
    """A convolution and batch norm that `fused` leaves apart, as the published parameter counts do."""
    padding = kernel // 2 if padding is None else padding
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)
    return nn.Sequential(conv, batch_norm(outputs))


class Fusable(nn.Module, ABC):
    @abstractmethod
    def fuse(self) -> None:
        """Take, in place, a cheaper form with the same output in eval mode. A second call does nothing."""


class ConvNorm(Fusable):
    """A bias-free convolution that keeps the size (or divides it by the stride), batch norm, and an activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        padding: int | None = None,
        groups: int = 1,
        activation: type[nn.Module] = nn.SiLU,
    ) -> None:
        super().__init__()
        conv, norm = unfused_conv_norm(inputs, outputs, kernel, stride, padding=padding, groups=groups)
        assert isinstance(conv, nn.Conv2d)
        self.conv, self.norm = conv, norm
        self.activation = nn.ReLU(inplace=True) if activation is nn.ReLU else activation()

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.conv(x))
        return with_dense_gradient(x) if isinstance(self.activation, nn.Identity) else self.activation(x)

    def fuse(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


class RepConv(Fusable):
    """Parallel 3x3 and 1x1 branches that fuse into one 3x3 convolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.wide = ConvNorm(inputs, outputs, 3, activation=nn.Identity)
        self.point: ConvNorm | None = ConvNorm(inputs, outputs, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        return self.wide(x) if self.point is None else F.silu(self.wide(x) + self.point(x))

    def fuse(self) -> None:
        if self.point is None:
            return
        self.wide.fuse()
        self.point.fuse()
        wide, point = self.wide.conv, self.point.conv
        assert wide.bias is not None and point.bias is not None
        wide.weight = nn.Parameter(wide.weight + F.pad(point.weight, (1, 1, 1, 1)))
        wide.bias = nn.Parameter(wide.bias + point.bias)
        self.point, self.wide.activation = None, nn.SiLU()


class RepC3(nn.Module):
    """RT-DETR's fusion block: a chain of RepConvs beside a 1x1 shortcut."""

    def __init__(self, inputs: int, outputs: int, expansion: float, repeats: int) -> None:
        super().__init__()
        hidden = int(outputs * expansion)
        self.entry = ConvNorm(inputs, hidden)
        self.chain = nn.Sequential(*(RepConv(hidden, hidden) for _ in range(repeats)))
        self.shortcut = ConvNorm(inputs, hidden)
        self.exit = ConvNorm(hidden, outputs) if hidden != outputs else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.exit(self.chain(self.entry(x)) + self.shortcut(x))


class Skip(nn.Sequential):
    """Layers whose output is added to their input."""

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def chained(x: Tensor, units: Iterable[nn.Module]) -> list[Tensor]:
    """`x`, then the output of each unit on the output before it."""
    return list(itertools.accumulate(units, lambda previous, unit: unit(previous), initial=x))


def fused[ModuleT: nn.Module](model: ModuleT) -> ModuleT:
    """An eval-mode copy with batch norms and RepConv branches folded into their convolutions."""
    model = copy.deepcopy(model).eval()
    for module in list(model.modules()):
        if isinstance(module, Fusable):
            module.fuse()
    return model
