"""EfficientViT-M0 (Liu et al., CVPR 2023), with a stem of stride 8 for detection."""

import torch
from torch import Tensor, nn
from torchvision.ops import SqueezeExcitation

from uavdet.layers.attention import attend
from uavdet.layers.conv import Skip, chained, unfused_conv_norm
from uavdet.layers.tokens import from_windows, to_map, to_tokens, to_windows

WINDOW, KEY_WIDTH = 7, 16
QUERY_KERNELS = (7, 5, 3, 3)  # one a head


def _silent(layers: nn.Sequential) -> nn.Sequential:
    """Start the closing batch norm's gain at zero, so that a residual branch adds nothing at first."""
    nn.init.zeros_(layers[-1].get_parameter("weight"))
    return layers


class CascadedHead(nn.Module):
    """One head on (windows, C, 7, 7), with a learned bias for each distance between two cells."""

    distances: Tensor

    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        self.qkv = unfused_conv_norm(channels, 2 * KEY_WIDTH + channels)
        self.query = unfused_conv_norm(KEY_WIDTH, KEY_WIDTH, kernel, groups=KEY_WIDTH)
        self.by_distance = nn.Parameter(torch.zeros(WINDOW**2))
        cells = torch.cartesian_prod(torch.arange(WINDOW), torch.arange(WINDOW))
        rows, columns = (cells[:, None] - cells).abs().unbind(-1)
        self.register_buffer("distances", rows * WINDOW + columns, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(x).tensor_split([KEY_WIDTH, 2 * KEY_WIDTH], dim=1)
        query, key, value = (to_tokens(part)[:, None] for part in (self.query(query), key, value))
        return to_map(attend(query, key, value, self.by_distance[self.distances])[:, 0], WINDOW, WINDOW)


class CascadedGroupAttention(nn.Module):
    """Attention inside windows. Each head reads its own slice of the channels, plus the output of the head before."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(CascadedHead(channels // len(QUERY_KERNELS), kernel) for kernel in QUERY_KERNELS)
        self.output = nn.Sequential(nn.ReLU(), _silent(unfused_conv_norm(channels, channels)))

    def forward(self, x: Tensor) -> Tensor:
        slices = to_map(to_windows(x, WINDOW), WINDOW, WINDOW).chunk(len(self.heads), dim=1)
        outputs: list[Tensor] = []
        for head, part in zip(self.heads, slices, strict=True):
            outputs.append(head(part + outputs[-1] if outputs else part))
        return from_windows(to_tokens(self.output(torch.cat(outputs, dim=1))), WINDOW, *x.shape[2:])


def _mixer(width: int, *, silent: bool) -> nn.Sequential:
    """A residual depthwise convolution, then a residual feed-forward layer."""
    depthwise = unfused_conv_norm(width, width, 3, groups=width)
    feedforward = Skip(unfused_conv_norm(width, 2 * width), nn.ReLU(), _silent(unfused_conv_norm(2 * width, width)))
    return nn.Sequential(Skip(_silent(depthwise) if silent else depthwise), feedforward)


def _block(width: int) -> nn.Sequential:
    return nn.Sequential(_mixer(width, silent=True), Skip(CascadedGroupAttention(width)), _mixer(width, silent=True))


def _transition(inputs: int, outputs: int) -> nn.Sequential:
    wide = 4 * inputs
    return nn.Sequential(
        _mixer(inputs, silent=False),
        *(unfused_conv_norm(inputs, wide), nn.ReLU()),
        *(unfused_conv_norm(wide, wide, 3, 2, groups=wide), nn.ReLU()),
        SqueezeExcitation(wide, inputs),
        unfused_conv_norm(wide, outputs),
        _mixer(outputs, silent=False),
    )


class EfficientViT(nn.Module):
    """Its stride-4 map is from the middle of the stem."""

    channels = (16, 64, 128, 192)

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.Sequential(
            nn.Sequential(unfused_conv_norm(3, 8, 3, 2), nn.ReLU(), unfused_conv_norm(8, 16, 3, 2), nn.ReLU()),
            nn.Sequential(unfused_conv_norm(16, 32, 3, 2), nn.ReLU(), unfused_conv_norm(32, 64, 3), _block(64)),
            nn.Sequential(_transition(64, 128), *(_block(128) for _ in range(2))),
            nn.Sequential(_transition(128, 192), *(_block(192) for _ in range(3))),
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        return chained(images, self.stages)[1:]
