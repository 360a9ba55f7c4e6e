"""Parameters and arithmetic, by fvcore, with attention counted however it is written."""

import contextlib
import copy
import math
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch import Tensor, nn

from bench.store.records import Cost, PartCost
from uavdet.boxes import Targets
from uavdet.layers.conv import fused
from uavdet.network import Network

# On import, fvcore compiles two losses that we never call with `torch.jit.script`, which torch 2.16 no longer has.
with mock.patch("torch.jit.script", lambda function: function, create=True):
    from fvcore.nn import FlopCountAnalysis
    from fvcore.nn.jit_handles import get_shape

# Operators with a few operations for each value, which no convention counts. Any other that fvcore skips is named.
NEGLIGIBLE = frozenset(
    """abs add addcmul amax avg_pool2d clone cos div exp expand_as fill_ flatten flip floor_divide full_like
    gelu gt linspace log log2 lt masked_fill max max_pool2d mean meshgrid mul neg new_ones ones_like pad
    pixel_shuffle pow reciprocal remainder repeat rsub sigmoid silu sin softmax sort sqrt square sub sum take_along_dim
    tanh tensor_split topk unflatten __and__ _shape_as_tensor all bitwise_not hardsigmoid hardswish hardtanh
    leaky_relu relu6 prelu elu mish softplus erf adaptive_max_pool2d amin min minimum maximum where var std rsqrt
    linalg_vector_norm pixel_unshuffle roll gather le""".split()  # noqa: SIM905
)
PLAIN_NAMES = {"prim::PythonOp.NMSop": "nms"}
USUAL_TRIAL = (1, 3, 224, 224)  # the batch whose loss shows which parameters are used; every named model takes it


def _attention(inputs: Sequence[Any], outputs: Sequence[Any]) -> int:
    query, key, value = (get_shape(tensor) for tensor in inputs[:3])
    return math.prod(get_shape(outputs[0])[:-1]) * key[-2] * (query[-1] + value[-1])


def _matmul(inputs: Sequence[Any], outputs: Sequence[Any]) -> int:
    # From the output's shape: fvcore's own handler undercounts when the first operand is broadcast.
    return math.prod(get_shape(outputs[0])) * get_shape(inputs[0])[-1]


def _fft2(inputs: Sequence[Any], outputs: Sequence[Any]) -> int:
    # The usual 5 n log2(n) real operations of a complex transform, as half as many multiply-adds.
    shape = get_shape(outputs[0])
    return round(2.5 * math.prod(shape) * math.log2(shape[-2] * shape[-1]))


def _roi_align(inputs: Sequence[Any], outputs: Sequence[Any]) -> Counter[str]:
    # One bilinear sample for each value, as fvcore counts grid_sample.
    return Counter(roi_align=4 * math.prod(get_shape(outputs[0])))


HANDLERS = {
    "aten::fft_fft2": _fft2,
    "aten::fft_ifft2": _fft2,
    "prim::PythonOp.RoIAlignFunction": _roi_align,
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


class Macs(NamedTuple):
    by_operator: dict[str, int]
    by_module: dict[str, int]  # each with its submodules'
    uncounted: list[str]  # the operators that were neither counted nor negligible


def count_macs(module: nn.Module, *inputs: Tensor) -> Macs:
    analysis = FlopCountAnalysis(module, inputs).set_op_handle(**HANDLERS)
    analysis.unsupported_ops_warnings(False).uncalled_modules_warnings(False)
    with visible_attention(), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        counts = [{name: int(n) for name, n in by.items()} for by in (analysis.by_operator(), analysis.by_module())]
    skipped = {PLAIN_NAMES.get(name, name).removeprefix("aten::") for name in analysis.unsupported_ops()}
    return Macs(
        counts[0], counts[1], sorted(name for name in skipped if not {name, name.removesuffix("_")} & NEGLIGIBLE)
    )


def thop_counts(module: nn.Module, inputs: Tensor) -> tuple[int, int]:
    """Multiply-adds and parameters by the papers' convention: only of the convolution, linear and norm modules that
    are called, so no attention at all."""
    macs, called = [], nn.ModuleList()

    def count(layer: nn.Module, _: object, output: Tensor) -> None:
        per_value = layer.weight[0].numel() if isinstance(layer, nn.Conv2d | nn.Linear) else 4
        macs.append(0 if isinstance(layer, nn.LayerNorm) else output.numel() * per_value)
        called.append(layer)

    with contextlib.ExitStack() as hooks, torch.no_grad():
        for layer in module.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear | nn.BatchNorm2d | nn.LayerNorm):
                hooks.enter_context(layer.register_forward_hook(count))
        module(inputs)
    return sum(macs), _size(called)


def unused_parameters(network: Network, trial: Sequence[int] = USUAL_TRIAL) -> dict[str, int]:
    """The modules with trainable parameters that the loss does not depend on, and how many each has."""
    network = copy.deepcopy(network).train()
    targets = Targets.pad(
        [torch.tensor([[0.5, 0.5, 0.3, 0.2]])] * trial[0], [torch.zeros(1, dtype=torch.long)] * trial[0]
    )
    torch.stack(list(network.loss(torch.rand(trial), targets).values())).sum().backward()
    unused: Counter[str] = Counter()
    for name, parameter in network.named_parameters():
        if parameter.requires_grad and parameter.grad is None:
            unused[name.rpartition(".")[0]] += parameter.numel()
    return dict(unused)


def _size(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def _by_part(parts: Mapping[str, Sequence[str]], by_module: Mapping[str, int]) -> dict[str, int]:
    """Divide the count of the whole, which is under "", so that each module's goes to the innermost part."""
    owners = {module: part for part, modules in parts.items() for module in modules if module in by_module}
    shares = dict.fromkeys(parts, 0) | {"other": by_module[""]}
    for module, part in owners.items():
        outer = max((other for other in owners if module.startswith(f"{other}.")), key=len, default="")
        shares[part] += by_module[module]
        shares[owners.get(outer, "other")] -= by_module[module]
    return shares


def measure_cost(
    network: Network, size: tuple[int, int], tiles: int = 1, *, fuse: bool = True, trial: Sequence[int] = USUAL_TRIAL
) -> Cost:
    """For `tiles` inputs of this width and height. Without `fuse`, arithmetic is that of the model as it trains."""
    deployed, image = fused(network), torch.rand(1, 3, size[1], size[0])
    counted = deployed if fuse else copy.deepcopy(network).eval()
    macs, (thop_macs, thop_params) = count_macs(counted, image), thop_counts(counted, image)
    sizes, fused_sizes = ({name: _size(part) for name, part in model.named_modules()} for model in (network, deployed))
    params, fused_params, part_macs = (_by_part(network.parts(), by) for by in (sizes, fused_sizes, macs.by_module))
    giga = tiles / 1e9
    return Cost(
        params=sizes[""],
        params_fused=fused_sizes[""],
        params_thop=thop_params,
        gmacs=macs.by_module[""] * giga,
        gflops=2 * macs.by_module[""] * giga,
        gflops_thop=2 * thop_macs * giga,
        tiles=tiles,
        uncounted=macs.uncounted,
        operators={name: count * giga for name, count in macs.by_operator.items()},
        parts={
            name: PartCost(params=params[name], params_fused=fused_params[name], gflops=2 * part_macs[name] * giga)
            for name in params
            if params[name] or part_macs[name]
        },
        unused=unused_parameters(network, trial),
    )
