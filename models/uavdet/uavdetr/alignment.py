"""Semantic alignment and calibration (SAC)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.layers.conv import ConvNorm
from uavdet.layers.tokens import full_precision, no_autocast
from uavdet.uavdetr.frequency import FrequencyFocus

GROUPS = 2


class SemanticAlignment(nn.Module):
    """For the `align` slot: the finest and the deepest output, each warped by learned offsets, then blended."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.semantic = ConvNorm(channels, channels, 3)
        self.gate = nn.Conv2d(channels, channels, 1)
        self.focus = FrequencyFocus(channels)
        self.spatial = ConvNorm(channels, channels, 3)
        self.joint = ConvNorm(2 * channels, channels // 4)
        self.flow = nn.Conv2d(channels // 4, 4 * GROUPS + 2, 3, padding=1, bias=False)
        assert self.gate.bias is not None
        nn.init.xavier_normal_(self.gate.weight)
        nn.init.zeros_(self.gate.bias)
        nn.init.zeros_(self.flow.weight)

    def forward(self, fine: Tensor, deep: Tensor) -> Tensor:
        """(B, C, H, W) and (B, C, H/4, W/4) -> (B, C, H, W)."""
        semantic = F.interpolate(self.semantic(deep), fine.shape[2:], mode="bilinear", align_corners=True)
        semantic = semantic + self.gate(semantic).sigmoid() * (self.focus(semantic) - semantic)
        spatial = self.spatial(fine)
        joint = self.joint(torch.cat([spatial, semantic], dim=1))
        with no_autocast(fine):
            spatial_flow, semantic_flow, gains = self.flow(full_precision(joint)).split(2 * GROUPS, dim=1)
            semantic_gain, spatial_gain = (1 + gains.tanh()).chunk(2, dim=1)
            blend = semantic_gain * _warped(semantic, semantic_flow) + spatial_gain * _warped(spatial, spatial_flow)
        return blend.to(spatial.dtype, memory_format=torch.channels_last)


def _warped(x: Tensor, flow: Tensor) -> Tensor:
    """Each group of channels, sampled at its own (x, y) offsets."""
    batch, channels, height, width = x.shape
    shift_x, shift_y = flow.reshape(batch * GROUPS, 2, height, width).unbind(1)
    columns, rows = (torch.linspace(-1, 1, n, dtype=flow.dtype, device=x.device) for n in (width, height))
    grid = torch.stack([columns + shift_x / width, rows[:, None] + shift_y / height], dim=-1)
    planes = x.to(flow.dtype).reshape(batch * GROUPS, -1, height, width)
    return F.grid_sample(planes, grid, align_corners=True).view(batch, channels, height, width)
