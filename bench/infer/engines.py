"""Putting a network on a runtime. Each takes its fixed part, and NMS and the merge stay as they are."""

import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from bench.errors import InputError
from bench.infer.onnx import INPUT, open_session, to_onnx
from bench.infer.prepared import prepare_layers
from bench.own.loading import short_cause
from bench.replay import WARMUP_CALLS, Replay
from bench.suite.runtimes import Runtime
from uavdet.kernels.switch import tuned
from uavdet.network import Network

MAX_PADDING = 1.25  # a batch is padded to a size that is compiled already, if that is at most so many times its own
READS = ("item", "tolist", "numpy", "equal", "allclose", "__array__", "__bool__", "__float__", "__int__", "__index__")

Compiled = Callable[[Tensor], Sequence[Tensor]]


class _Flat(nn.Module):
    """A network's fixed part, with its outputs as a plain tuple."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        leaves, self.layout = pytree.tree_flatten(getattr(type(self.network), self.network.FIXED)(self.network, images))
        return tuple(leaves)


class _RefusingReads(TorchFunctionMode):
    """A trace would keep the value of its example for every image, and say nothing."""

    def __torch_function__(self, function: Any, types: object, arguments: Any = (), keywords: Any = None) -> Any:
        if getattr(function, "__name__", "") in READS:
            raise RuntimeError("its Python depends on the values of a tensor")
        return function(*arguments, **keywords or {})


def _cuda_graphs(module: nn.Module, example: Tensor) -> Compiled:
    replay = Replay(module)
    for _ in range(WARMUP_CALLS + 1):
        replay(example)
    return lambda images: [output.clone() for output in replay(images)]


def _onnxruntime(module: nn.Module, example: Tensor) -> Compiled:
    session = open_session(to_onnx(lambda: torch.export.export(module, (example,))).model_proto.SerializeToString())
    return lambda images: list(map(torch.from_numpy, session.run(None, {INPUT: np.ascontiguousarray(images.numpy())})))


def _openvino(module: nn.Module, example: Tensor) -> Compiled:
    """It is given the casts that autocast makes. Left to choose, it would put the boxes in bf16 too."""
    modules: dict[str, Any] = sys.modules
    modules["openvino_telemetry"] = None  # it then takes a stub of its own, which sends nothing
    import openvino

    pixels = example.permute(0, 2, 3, 1)
    with warnings.catch_warnings(action="ignore"), tuned():
        # Decomposing nothing still turns autocast's regions into plain casts.
        program = torch.export.export(_ChannelsLast(module), (pixels,)).run_decompositions({})
    with torch.autocast("cpu", enabled=False):
        model = openvino.convert_model(program, input=list(pixels.shape))
    settings = {"INFERENCE_NUM_THREADS": torch.get_num_threads(), "INFERENCE_PRECISION_HINT": "dynamic"}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()

    def run(images: Tensor) -> list[Tensor]:
        outputs = request.infer([images.permute(0, 2, 3, 1).contiguous().numpy()], share_inputs=True)
        return list(map(torch.from_numpy, outputs.to_tuple()))

    return run


class _ChannelsLast(nn.Sequential):
    """Takes (B, H, W, 3), which is how the pixels lie already."""

    def forward(self, pixels: Tensor) -> Any:
        return super().forward(pixels.permute(0, 3, 1, 2))


COMPILERS = {"cuda-graphs": _cuda_graphs, "onnxruntime": _onnxruntime, "openvino": _openvino}


class _BySize:
    """Compiles the fixed part for each size of batch as it comes."""

    def __init__(self, network: Network, runtime: Runtime) -> None:
        self._module, self._runtime = _Flat(network).eval(), runtime
        self._compiled: dict[int, Compiled] = {}

    def __call__(self, images: Tensor) -> Any:
        count = len(images)
        size = min((size for size in self._compiled if count <= size <= MAX_PADDING * count), default=count)
        if size not in self._compiled:
            self._compiled[size] = self._compile(images)
        outputs = self._compiled[size](F.pad(images, (0, 0, 0, 0, 0, 0, 0, size - count)) if size > count else images)
        return pytree.tree_unflatten([output[:count] for output in outputs], self._module.layout)

    def _compile(self, images: Tensor) -> Compiled:
        try:
            with torch.inference_mode(False), torch.no_grad(), tuned(False):
                example = images.clone()
                with _RefusingReads():
                    self._module(example)
                return COMPILERS[self._runtime.engine](self._module, example)
        except MemoryError, torch.OutOfMemoryError:
            raise
        except Exception as error:  # the engines' errors have no common class
            cause = short_cause(error)
            raise InputError(f"{self._runtime} cannot run this model: {cause}. Choose the runtime `fused`.") from error


def put_on(network: Network, runtime: Runtime) -> None:
    """In place, on a fused copy."""
    if runtime.engine in ("fused", "cuda-graphs"):
        prepare_layers(network)
    if runtime.engine in COMPILERS:
        vars(network.requires_grad_(False))[network.FIXED] = _BySize(network, runtime)
