"""Convolutions and linear layers whose weights are cast once and, on a CPU, packed once as oneDNN reads them."""

import functools
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import has_torch_function_unary

from bench.own.loading import is_own
from uavdet.layers.conv import ConvNorm

ACTIVATIONS = {nn.ReLU: "relu", nn.SiLU: "swish"}  # by oneDNN's names


@functools.cache
def _can_pack(dtype: torch.dtype) -> bool:
    """A recipe may ask for bf16 on a processor for which oneDNN has none."""
    return dtype == torch.float32 or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())


class _Layer:
    """Stands in for a layer's `forward`, in the precision that autocast would give it."""

    def __init__(self, layer: nn.Conv2d | nn.Linear) -> None:
        self.weight, self.bias = layer.weight, layer.bias
        self._ready: dict[torch.dtype, tuple[Tensor, Tensor | None]] = {}

    def __call__(self, x: Tensor) -> Tensor:
        if has_torch_function_unary(x) or not x.numel():  # a mode that watches torch's functions sets the precision
            return self.plain(x, self.weight, self.bias)
        x = x.to(torch.get_autocast_dtype(x.device.type)) if torch.is_autocast_enabled(x.device.type) else x
        is_packed = x.is_cpu and torch.backends.mkldnn.is_available() and _can_pack(x.dtype)
        if x.dtype not in self._ready:
            weight, bias = self.weight.to(x.dtype), None if self.bias is None else self.bias.to(x.dtype)
            self._ready[x.dtype] = (self.pack(weight, x) if is_packed else weight, bias)
        return (self.packed if is_packed else self.plain)(x, *self._ready[x.dtype])

    def plain(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return F.linear(x, weight, bias)

    def pack(self, weight: Tensor, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(weight, x.numel() // x.shape[-1])

    def packed(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _Convolution(_Layer):
    def __init__(self, layer: nn.Conv2d, activation: nn.Module) -> None:
        super().__init__(layer)
        self.geometry: tuple[Any, ...] = (layer.padding, layer.stride, layer.dilation, layer.groups)
        self.activation, self.name = activation, ACTIVATIONS.get(type(activation), "none")

    def plain(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding, stride, *rest = self.geometry
        return self.activation(F.conv2d(x, weight, bias, stride, padding, *rest))

    def pack(self, weight: Tensor, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._reorder_convolution_weight(weight, *self.geometry, x.shape)

    def packed(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return torch.ops.mkldnn._convolution_pointwise(x, weight, bias, *self.geometry, self.name, [], "")


def prepare_layers(network: nn.Module) -> None:
    """In place, on a fused copy whose weights will not change."""
    for module in _ours(network):
        if isinstance(module, ConvNorm) and type(module.norm) is nn.Identity and type(module.activation) in ACTIVATIONS:
            vars(module.conv)["forward"], module.activation = (
                _Convolution(module.conv, module.activation),
                nn.Identity(),
            )
        elif "forward" in vars(module):
            continue
        elif type(module) is nn.Conv2d and module.padding_mode == "zeros" and not isinstance(module.padding, str):
            vars(module)["forward"] = _Convolution(module, nn.Identity())
        elif type(module) is nn.Linear:
            vars(module)["forward"] = _Layer(module)


def _ours(module: nn.Module) -> Iterator[nn.Module]:
    """Parents first. Inside a user's module, a layer's output must keep the layout that its author saw."""
    if not is_own(type(module)):
        yield module
        for child in module.children():
            yield from _ours(child)
