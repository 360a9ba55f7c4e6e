"""Muon (Jordan et al., 2024): momentum whose update is made orthogonal.

torch's own takes no convolution kernels, and its one matrix at a time costs a narrow model much of its step.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
QUINTIC = (3.4445, -4.775, 2.0315)
ITERATIONS = 5
MIN_VALUES_FOR_BF16 = 4097  # smaller products are faster in fp32


def _rows(tensor: Tensor, weight: Tensor) -> Tensor:
    """A row for each output, in the order that `weight` has in memory. Of the weight itself, it is a view."""
    channels_last = weight.ndim == 4 and weight.is_contiguous(memory_format=torch.channels_last)
    return (tensor.permute(0, 2, 3, 1) if channels_last else tensor).flatten(1)


def orthogonalised(matrices: Tensor, bf16: bool) -> Tensor:
    """(N, rows, columns) with the singular values pushed towards 1 by Newton-Schulz iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    if bf16 and x[0].numel() >= MIN_VALUES_FOR_BF16:
        x = x.bfloat16()
    a, b, c = QUINTIC
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return (x.mT if tall else x).to(matrices.dtype)


class Muon(torch.optim.Optimizer):
    """Matrices of one shape step together. Updates have the size of AdamW's, so both take the same rate."""

    def __init__(self, weights: Iterable[Tensor], *, lr: float, weight_decay: float, bf16: bool) -> None:
        by_shape = defaultdict(list)
        for weight in weights:
            by_shape[len(weight), weight[0].numel()].append(weight)
        super().__init__([{"params": alike} for alike in by_shape.values()], {"lr": lr, "weight_decay": weight_decay})
        self.bf16 = bf16

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            used = [weight for weight in group["params"] if weight.grad is not None]
            if not used:
                continue
            gradients, state = torch.stack([_rows(weight.grad, weight) for weight in used]), self.state[used[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            state["momentum"].lerp_(gradients, 1 - MOMENTUM)
            updates = orthogonalised(gradients.lerp_(state["momentum"], MOMENTUM), self.bf16)
            weights, size = [_rows(weight, weight) for weight in used], 0.2 * max(updates.shape[1:]) ** 0.5
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(weights, updates.unbind(), alpha=-group["lr"] * size)
