"""Attention as bf16 matrix products. The CPU's fused kernel is no faster in bf16 than in fp32, unless it has AMX."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from uavdet.kernels.switch import is_tuned

MIN_KEYS = 64  # with fewer, the products are too small to pay for their calls
LOGITS_PER_BLOCK = 2**21  # few enough to stay in the cache
MAX_KEPT_LOGITS = 2**29  # past a gigabyte of them, the backward pass works them out again


def takes_blocks(keys: Tensor) -> bool:
    return is_tuned(keys) and torch.is_autocast_enabled("cpu") and keys.shape[-2] >= MIN_KEYS


def _heads(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, received: list[Tensor] | None) -> Tensor:
    step = max(1, LOGITS_PER_BLOCK // key.shape[1])
    queries, mixed, totals = query.split(step, dim=1), [], []
    biases = [None] * len(queries) if bias is None else bias.expand(query.shape[1], -1).split(step)
    for part, own in zip(queries, biases, strict=True):
        logits = part @ key.transpose(1, 2)
        shares = (logits if own is None else logits.add_(own)).softmax(-1)
        mixed.append(shares @ value)
        if received is not None:
            totals.append(shares.detach().sum(1).float())
    if received is not None:
        received.append(torch.stack(totals).sum(0))
    return torch.cat(mixed, dim=1)


def attend_in_blocks(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None, received: list[Tensor] | None = None
) -> Tensor:
    """On (B, heads, N, D) tensors. `bias` is (queries or 1, keys).

    `received` is extended by the attention that each key gets in all, as pieces of (B * heads, keys).
    """
    logits = query.shape[2] * key.shape[2]
    is_kept = not query.requires_grad or logits * query.shape[0] * query.shape[1] <= MAX_KEPT_LOGITS
    scaled, together = query * query.shape[-1] ** -0.5, max(1, LOGITS_PER_BLOCK // logits)
    bias = None if bias is None else bias.bfloat16()
    groups = zip(*(x.bfloat16().flatten(0, 1).contiguous().split(together) for x in (scaled, key, value)), strict=True)
    attend: Callable[..., Tensor] = _heads if is_kept else functools.partial(checkpoint, _heads, use_reentrant=False)
    return torch.cat([attend(*group, bias, received) for group in groups]).unflatten(0, query.shape[:2])
