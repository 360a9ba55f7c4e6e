"""Memory layout: channels-last everywhere but in users' modules, whose `view` calls assume torch's usual one."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from bench.own.loading import is_own


def _plain_modules(module: nn.Module) -> Iterator[nn.Module]:
    """The outermost ones of users' classes, but for those that set `channels_last = True`."""
    if not is_own(type(module)):
        for child in module.children():
            yield from _plain_modules(child)
    elif not getattr(module, "channels_last", False):
        yield module


def _channels_last(x: Tensor) -> Tensor:
    return x.to(memory_format=torch.channels_last) if x.ndim == 4 else x


def _contiguous(module: nn.Module, *values: Any) -> Any:
    """As a hook before a module, its inputs; as one after it, its result."""
    return tree_map_only(Tensor, Tensor.contiguous, values[-1])


def _after(module: nn.Module, inputs: Any, result: Any) -> Any:
    return tree_map_only(Tensor, _channels_last, result)


def convert_at_borders(model: nn.Module, is_tested: bool) -> None:
    if not is_tested and (head := getattr(model, "bbox_head", None)) is not None:
        head.register_forward_hook(_contiguous)  # some of MMDetection's heads call `view` on their own outputs
    for module in _plain_modules(model):
        module.register_forward_pre_hook(_contiguous)
        module.register_forward_hook(_after)


def laid_out[ModuleT: nn.Module](model: ModuleT, device: torch.device) -> ModuleT:
    """Move `model` to `device`, in place, with its weights in the layout of the maps that they meet."""
    model.to(device)
    plain = {tensor for module in _plain_modules(model) for tensor in (*module.parameters(), *module.buffers())}
    for tensor in (*model.parameters(), *model.buffers()):
        if tensor not in plain:
            tensor.data = _channels_last(tensor.data)
    return model
