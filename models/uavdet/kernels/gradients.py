"""Gradients in the layout that batch norm's fast backward pass needs."""

import torch
from torch import Tensor

from uavdet.kernels.switch import is_tuned


def with_dense_gradient(x: Tensor) -> Tensor:
    """For a norm's output that is concatenated. Its gradient is then a slice, which takes several times as long."""
    if is_tuned(x) and x.requires_grad:
        x.register_hook(lambda gradient: gradient.contiguous(memory_format=torch.channels_last))
    return x
