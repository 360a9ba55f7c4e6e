"""Parameters and arithmetic, by fvcore, with attention counted however it is written."""

import contextlib
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from fvcore.nn import FlopCountAnalysis
from fvcore.nn.jit_handles import get_shape
from torch import Tensor, nn

from bench.store.records import Cost
from uavdet.layers.conv import fused

# Operators with a few operations for each value, which no convention counts. Any other that fvcore skips is named.
NEGLIGIBLE = frozenset(
    """abs add add_ addcmul amax avg_pool2d clone cos div div_ exp fill_ flatten floor_divide full_like gelu gt log lt
    masked_fill max max_pool2d mean meshgrid mul mul_ neg pad pixel_shuffle pow reciprocal remainder repeat rsub sigmoid
    silu sin softmax sub sum take_along_dim tensor_split topk unflatten __and__ all bitwise_not""".split()  # noqa: SIM905
)


def _attention(inputs: Sequence[Any], outputs: Sequence[Any]) -> int:
    query, key, value = (get_shape(tensor) for tensor in inputs[:3])
    return math.prod(get_shape(outputs[0])[:-1]) * key[-2] * (query[-1] + value[-1])


def _matmul(inputs: Sequence[Any], outputs: Sequence[Any]) -> int:
    # From the output's shape: fvcore's own handler undercounts when the first operand is broadcast.
    return math.prod(get_shape(outputs[0])) * get_shape(inputs[0])[-1]


HANDLERS = {
    "aten::scaled_dot_product_attention": _attention,
    "aten::matmul": _matmul,
    "aten::baddbmm": lambda inputs, outputs: _matmul(inputs[1:], outputs),
}


@contextlib.contextmanager
def visible_attention() -> Iterator[None]:
    """nn.MultiheadAttention's fast path is one opaque operator, which every counter scores as zero."""
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)


def count_macs(module: nn.Module, *inputs: Tensor) -> tuple[dict[str, int], list[str]]:
    """Multiply-adds by operator, and the operators that were neither counted nor negligible."""
    analysis = FlopCountAnalysis(module, inputs).set_op_handle(**HANDLERS)
    analysis.unsupported_ops_warnings(False).uncalled_modules_warnings(False)
    with visible_attention(), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        macs = {name: int(count) for name, count in analysis.by_operator().items()}
    return macs, sorted({name.removeprefix("aten::") for name in analysis.unsupported_ops()} - NEGLIGIBLE)


def thop_macs(module: nn.Module, inputs: Tensor) -> int:
    """The papers' convention: only convolution, linear and batch-norm modules, so no attention at all."""
    counts = []

    def count(layer: nn.Module, _: object, output: Tensor) -> None:
        per_value = layer.weight[0].numel() if isinstance(layer, nn.Conv2d | nn.Linear) else 4
        counts.append(output.numel() * per_value)

    with contextlib.ExitStack() as hooks, torch.no_grad():
        for layer in module.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear | nn.BatchNorm2d):
                hooks.enter_context(layer.register_forward_hook(count))
        module(inputs)
    return sum(counts)


def measure_cost(network: nn.Module, input_size: int, tiles: int = 1) -> Cost:
    deployed, image = fused(network), torch.rand(1, 3, input_size, input_size)
    macs, uncounted = count_macs(deployed, image)
    gmacs = sum(macs.values()) * tiles / 1e9
    return Cost(
        params=sum(parameter.numel() for parameter in network.parameters()),
        params_fused=sum(parameter.numel() for parameter in deployed.parameters()),
        gmacs=gmacs,
        gflops=2 * gmacs,
        gflops_thop=2 * thop_macs(deployed, image) * tiles / 1e9,
        tiles=tiles,
        uncounted=uncounted,
    )
