"""A linear layer on very many tokens as a 1x1 convolution, which adds its bias and sums its gradient in passing."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.kernels.switch import is_tuned
from uavdet.layers.tokens import to_map, to_tokens

MIN_VALUES = 2**22


def project(layer: nn.Linear, tokens: Tensor) -> Tensor:
    """`layer` on (B, N, C)."""
    if is_tuned(tokens) and layer.training and torch.is_autocast_enabled("cpu") and tokens.numel() >= MIN_VALUES:
        return to_tokens(F.conv2d(to_map(tokens, 1, tokens.shape[1]), layer.weight[..., None, None], layer.bias))
    return layer(tokens)
