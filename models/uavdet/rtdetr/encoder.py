"""The hybrid encoder: attention on the deepest map (AIFI), then fusion across scales (CCFF)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from uavdet.layers.attention import SelfAttention
from uavdet.layers.conv import ConvNorm, RepC3
from uavdet.layers.tokens import mlp, to_map, to_tokens


def position_code(height: int, width: int, channels: int, like: Tensor) -> Tensor:
    """(H*W, C), never in half precision: sines and cosines of the row, then of the column."""
    device, dtype = like.device, torch.promote_types(like.dtype, torch.float32)
    frequencies = 10000 ** -(torch.arange(channels // 4, device=device, dtype=dtype) / (channels // 4))
    grid = torch.meshgrid(torch.arange(height, device=device), torch.arange(width, device=device), indexing="ij")
    angles = [axis.reshape(-1, 1) * frequencies for axis in grid]
    return torch.cat([wave(angle) for angle in angles for wave in (torch.sin, torch.cos)], dim=1)


class GlobalAttention(nn.Module):
    """AIFI's attention, with the position code on queries and keys. (B, C, H, W) -> the same shape."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.attention = SelfAttention(channels, heads)

    def forward(self, x: Tensor) -> Tensor:
        _, channels, height, width = x.shape
        return to_map(self.attention(to_tokens(x), position_code(height, width, channels, x)), height, width)


class EncoderLayer(nn.Module):
    """A post-norm transformer layer on a feature map, round the `attention` slot."""

    def __init__(self, attention: nn.Module, channels: int, feedforward: int) -> None:
        super().__init__()
        self.attention = attention
        self.attention_norm = nn.LayerNorm(channels)
        self.feedforward = mlp(channels, feedforward, channels, activation=nn.GELU)
        self.feedforward_norm = nn.LayerNorm(channels)

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.attention_norm(to_tokens(x + self.attention(x)))
        return to_map(self.feedforward_norm(tokens + self.feedforward(tokens)), x.shape[2], x.shape[3])


def nearest(channels: int) -> nn.Module:
    """RT-DETR's own filling of the `upsample` slot."""
    return nn.Upsample(scale_factor=2)


def strided_conv(channels: int) -> nn.Module:
    """RT-DETR's own filling of the `downsample` slot."""
    return ConvNorm(channels, channels, 3, 2)


@dataclass(frozen=True, kw_only=True)
class NeckShape:
    """What the `neck` slot is told about the model round it."""

    backbone: Sequence[int]  # channels at strides 4, 8, 16 and 32
    hidden: int
    heads: int
    expansion: float
    repeats: int
    projected: bool = False  # the stride-8 map already has `hidden` channels, from the `context` or `gate` slot

    def projection(self, level: int) -> ConvNorm:
        return ConvNorm(self.backbone[level], self.hidden, activation=nn.Identity)

    def fusion_block(self, inputs: int) -> RepC3:
        return RepC3(inputs, self.hidden, self.expansion, self.repeats)


class ConvFusion(nn.Module):
    """CCFF's stride-8 fusion. A neck makes the finest output from the backbone's maps and the upsampled lateral."""

    def __init__(self, shape: NeckShape) -> None:
        super().__init__()
        self.lateral_channels = shape.hidden
        self.project = nn.Identity() if shape.projected else shape.projection(1)
        self.block = shape.fusion_block(2 * shape.hidden)

    def forward(self, maps: Sequence[Tensor], lateral: Tensor) -> Tensor:
        return self.block(torch.cat([lateral, self.project(maps[1])], dim=1))


class Enrichment(nn.Module):
    """Projects the stride-8 map, and passes it through the `context` and `gate` slots."""

    def __init__(self, shape: NeckShape, context: nn.Module | None, gate: nn.Module | None) -> None:
        super().__init__()
        self.project, self.context, self.gate = shape.projection(1), context, gate

    def forward(self, stride8: Tensor, projected4: Tensor, projected5: Tensor) -> Tensor:
        x = self.project(stride8)
        if self.context is not None:
            x = self.context([x, projected4, projected5])
        return x if self.gate is None else self.gate(x, projected5)


class HybridEncoder(nn.Module):
    """The backbone's four maps -> three maps of `hidden` channels at strides 8, 16 and 32."""

    def __init__(
        self,
        shape: NeckShape,
        *,
        layer: nn.Module,
        upsample: Callable[[int], nn.Module],
        downsample: Callable[[int], nn.Module],
        neck: Callable[[NeckShape], nn.Module],
        context: nn.Module | None,
        gate: nn.Module | None,
        align: nn.Module | None,
    ) -> None:
        super().__init__()
        hidden, (stride4, _, stride16, stride32) = shape.hidden, shape.backbone
        self.enrich = None if context is None and gate is None else Enrichment(shape, context, gate)
        enriched = replace(shape, backbone=(stride4, hidden, stride16, stride32), projected=True)
        fusion = neck(shape if self.enrich is None else enriched)
        lateral = fusion.lateral_channels
        assert isinstance(lateral, int)
        self.project5 = shape.projection(3)
        self.layer = layer
        self.lateral5 = ConvNorm(hidden, hidden)
        self.upsample5 = upsample(hidden)
        self.project4 = shape.projection(2)
        self.top_down4 = shape.fusion_block(2 * hidden)
        self.lateral4 = ConvNorm(hidden, lateral)
        self.upsample4 = upsample(lateral)
        self.neck = fusion
        self.down3 = downsample(hidden)
        self.bottom_up4 = shape.fusion_block(hidden + lateral)
        self.down4 = downsample(hidden)
        self.bottom_up5 = shape.fusion_block(2 * hidden)
        self.align = align

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        projected4, projected5 = self.project4(maps[2]), self.project5(maps[3])
        if self.enrich is not None:
            maps = [maps[0], self.enrich(maps[1], projected4, projected5), *maps[2:]]
        lateral5 = self.lateral5(self.layer(projected5))
        lateral4 = self.lateral4(self.top_down4(torch.cat([self.upsample5(lateral5), projected4], dim=1)))
        out3 = self.neck(maps, self.upsample4(lateral4))
        out4 = self.bottom_up4(torch.cat([self.down3(out3), lateral4], dim=1))
        out5 = self.bottom_up5(torch.cat([self.down4(out4), lateral5], dim=1))
        return [out3 if self.align is None else self.align(out3, out5), out4, out5]
