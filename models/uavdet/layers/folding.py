"""Folding batch norms into the convolutions before them, in modules that we did not write."""

import copy
from collections import Counter
from collections.abc import Iterator

from torch import fx, nn
from torch.nn.utils import fuse_conv_bn_eval


class _Tracer(fx.Tracer):
    proxy_buffer_attributes = True  # so that a read of a norm's statistics shows in the graph


def fold_norms(module: nn.Module) -> None:
    """In place, for eval mode. The order of attributes proves nothing, so pairs come from the flow of data."""
    uses = Counter(each for _, each in module.named_modules(remove_duplicate=False))
    for names in list(_pairs(module, "")):
        conv, norm = map(module.get_submodule, names)
        if uses[conv] == uses[norm] == 1:
            assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            module.set_submodule(names[0], fuse_conv_bn_eval(conv, norm))
            module.set_submodule(names[1], nn.Identity())


def _pairs(module: nn.Module, prefix: str) -> Iterator[tuple[str, str]]:
    """Each convolution whose output goes to one norm and nowhere else."""
    if not any(type(each) is nn.BatchNorm2d for each in list(module.modules())[1:]):
        return
    try:
        nodes = list(_Tracer().trace(copy.deepcopy(module)).nodes)  # a copy, since `forward` may keep what it sees
    except Exception:  # any Python that depends on a tensor stops a trace, and its parts may still be traced
        for name, child in module.named_children():
            yield from _pairs(child, f"{prefix}{name}.")
        return
    calls = Counter(node.target for node in nodes if node.op == "call_module")
    read = {str(node.target).rpartition(".")[0] for node in nodes if node.op == "get_attr"}

    def is_lone(node: fx.Node, kind: type[nn.Module]) -> bool:
        layer = module.get_submodule(str(node.target)) if node.op == "call_module" else None
        has_statistics = getattr(layer, "track_running_stats", True)
        return type(layer) is kind and has_statistics and calls[node.target] == 1 and node.target not in read

    for node in nodes:
        if (
            is_lone(node, nn.Conv2d)
            and len(node.users) == 1
            and is_lone(norm := next(iter(node.users)), nn.BatchNorm2d)
        ):
            yield f"{prefix}{node.target}", f"{prefix}{norm.target}"
