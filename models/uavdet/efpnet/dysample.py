"""DySample (Liu et al., ICCV 2023): upsampling by learned sampling points."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.kernels.sampling import read_points
from uavdet.kernels.switch import is_tuned
from uavdet.layers.tokens import full_precision, no_autocast, to_map, to_tokens


class DySample(nn.Module):
    """(B, C, H, W) -> (B, C, 2H, 2W). Each group of channels moves its sampling points away from bilinear's."""

    def __init__(self, channels: int, *, groups: int = 4) -> None:
        super().__init__()
        if channels % groups:
            raise ValueError(f"dysample: groups ({groups}) must divide the {channels} channels that it upsamples")
        self.groups = groups
        # Its outputs are indexed [axis (x, y)][group][sub-row][sub-column].
        self.offset = nn.Conv2d(channels, 2 * groups * 4, 1)
        assert self.offset.bias is not None
        nn.init.normal_(self.offset.weight, std=0.001)
        nn.init.zeros_(self.offset.bias)

    def forward(self, x: Tensor) -> Tensor:
        batch, channels, height, width = x.shape
        with no_autocast(x):
            exact = full_precision(x)
            shift_x, shift_y = (0.25 * F.pixel_shuffle(self.offset(exact), 2)).chunk(2, dim=1)
            columns, rows = (
                torch.arange(2 * n, dtype=exact.dtype, device=x.device) / 2 + 0.25 for n in (width, height)
            )
            grid = torch.stack([(columns + shift_x) * (2 / width), (rows[:, None] + shift_y) * (2 / height)], -1) - 1
            if is_tuned(x):
                return self._by_rows(x, grid)
            planes = exact.reshape(batch * self.groups, -1, height, width)
            sampled = F.grid_sample(planes, grid.flatten(0, 1), padding_mode="border", align_corners=False)
        return sampled.view(batch, channels, 2 * height, 2 * width).to(x.dtype, memory_format=torch.channels_last)

    def _by_rows(self, x: Tensor, grid: Tensor) -> Tensor:
        height, width = x.shape[2:]
        edge = grid.new_tensor([1 - 1 / width, 1 - 1 / height])  # the centres of the outermost cells
        points = (grid.clamp(-edge, edge) + 1).flatten(2, 3).transpose(1, 2)[:, :, :, None, None] / 2
        values = to_tokens(x).unflatten(2, (self.groups, -1))
        return to_map(read_points(values, [(height, width)], points, grid.new_ones(1)).to(x.dtype), *grid.shape[2:4])
