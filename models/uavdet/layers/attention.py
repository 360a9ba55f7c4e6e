"""Fused attention in the precision that is fastest on the device."""

import contextlib

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.kernels.attention import attend_in_blocks, takes_blocks
from uavdet.layers.tokens import full_precision, merge_heads, no_autocast, split_heads

# With fewer keys, the backward pass of the CPU's fused attention is up to several times slower in bf16 than in fp32.
MIN_KEYS_FOR_BF16_ON_CPU = 1024


def _fastest_precision(*inputs: Tensor) -> tuple[contextlib.AbstractContextManager[object], list[Tensor]]:
    if inputs[0].is_cpu and inputs[-1].shape[-2] < MIN_KEYS_FOR_BF16_ON_CPU:
        return no_autocast(inputs[0]), [full_precision(x) for x in inputs]
    return contextlib.nullcontext(), list(inputs)


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None) -> Tensor:
    """Scaled dot-product attention on (B, heads, N, D) tensors, in the dtype of `value`. `bias` adds to the logits."""
    if takes_blocks(key):
        return attend_in_blocks(query, key, value, bias).to(value.dtype)
    context, (query, key, exact) = _fastest_precision(query, key, value)
    with context:
        mask = None if bias is None else bias.to(query.dtype)
        return F.scaled_dot_product_attention(query, key, exact, mask).to(value.dtype)


class SelfAttention(nn.Module):
    """Multi-head attention on (B, N, C) tokens, with a position code added to queries and keys alone."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(channels, heads, batch_first=True)

    def forward(self, tokens: Tensor, position: Tensor, blocked: Tensor | None = None) -> Tensor:
        if takes_blocks(tokens):
            return self._in_blocks(tokens + position, tokens, blocked)
        context, (placed, tokens) = _fastest_precision(tokens + position, tokens)
        with context:
            return self.attention(placed, placed, tokens, attn_mask=blocked, need_weights=False)[0]

    def _in_blocks(self, placed: Tensor, tokens: Tensor, blocked: Tensor | None) -> Tensor:
        layer = self.attention
        projections = zip(
            (placed, placed, tokens), layer.in_proj_weight.chunk(3), layer.in_proj_bias.chunk(3), strict=True
        )
        query, key, value = (split_heads(F.linear(*each), layer.num_heads) for each in projections)
        bias = None if blocked is None else torch.where(blocked, -torch.inf, 0)
        return layer.out_proj(merge_heads(attend_in_blocks(query, key, value, bias)))
