"""A stand-in for CUDA graphs, with their rules, on a CPU."""

import contextlib

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

FROM_THE_HOST = torch.ops.aten.lift_fresh.default  # a tensor made of Python's values


class _Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        is_masked = "index" in operator.name() and any(
            getattr(x, "dtype", None) == torch.bool for x in tree_leaves(arguments[1:2])
        )
        assert torch.Tag.data_dependent_output not in operator.tags, f"{operator} reads a value"
        if torch.Tag.dynamic_output_shape in operator.tags or is_masked:
            assert operator is torch.ops.aten.index.Tensor and not is_masked, f"{operator} has no fixed shape"
        result = operator(*arguments, **keywords or {})
        assert operator is not FROM_THE_HOST or result.ndim == 0, "a tensor is copied from the host"
        if not (operator.is_view or torch.Tag.inplace_view in operator.tags):
            self.calls.append((operator, *tree_map_only(torch.Tensor, _alias, (arguments, keywords or {}, result))))
        return result

    @torch.no_grad()
    def replay(self):
        """The same operators, on the same memory, with the same Python numbers."""
        with torch.autocast("cpu", enabled=False):
            for operator, arguments, keywords, result in self.calls:
                for old, new in zip(tree_leaves(result), tree_leaves(operator(*arguments, **keywords)), strict=True):
                    if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                        old.copy_(new)


def _alias(x):
    return torch.empty(0, dtype=x.dtype).set_(x.untyped_storage(), x.storage_offset(), x.shape, x.stride())


class CpuRecorder:
    aside = contextlib.nullcontext

    def __init__(self):
        self.graphs = []

    def begin(self):
        self.graphs.append(_Recording().__enter__())

    def end(self):
        self.graphs[-1].__exit__(None, None, None)
        return self.graphs[-1].replay

    def abandon(self):
        self.end()
