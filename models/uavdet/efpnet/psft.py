"""PSFT-Net: the stride-4 map joins the neck through SPDConv, and HSFT fuses it with deeper features."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.kernels.attention import attend_in_blocks, takes_blocks
from uavdet.layers.attention import attend
from uavdet.layers.conv import ConvNorm
from uavdet.layers.tokens import merge_heads, pick, space_to_depth, split_heads, to_map, to_tokens
from uavdet.rtdetr.encoder import NeckShape

QUERIES_PER_CHUNK = 1024


def attend_and_rank(query: Tensor, key: Tensor, value: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Attention's result, and as (B, heads, count) the keys with the highest mean attention (Eq. 8)."""
    if takes_blocks(key):
        pieces: list[Tensor] = []
        mixed = attend_in_blocks(query, key, value, received=pieces)
        received = torch.cat(pieces).view(key.shape[:3])
    else:
        mixed, received = attend(query, key, value), _received(query, key)
    return mixed, received.topk(min(count, key.shape[2]), dim=-1).indices


@torch.no_grad()
def _received(query: Tensor, key: Tensor) -> Tensor:
    """Fused attention keeps its weights to itself. Chunks bound the memory."""
    scaled = key.transpose(2, 3) * key.shape[-1] ** -0.5
    return torch.stack([(chunk @ scaled).softmax(-1).sum(2) for chunk in query.split(QUERIES_PER_CHUNK, dim=2)]).sum(0)


def children(cells: Tensor, width: int) -> Tensor:
    """(..., k) flat indices into a map `width` wide -> (..., 4k) indices of their 2x2 cells in one twice the size."""
    first = cells // width * 4 * width + cells % width * 2
    return torch.cat([first, first + 1, first + 2 * width, first + 2 * width + 1], dim=-1)


class SparseAttention(nn.Module):
    """A fine map attends to a coarse one, and to its own tokens under the `topk` most attended coarse cells."""

    def __init__(self, channels: int, heads: int, topk: int, gate: bool) -> None:
        super().__init__()
        self.heads, self.topk = heads, topk
        self.query = ConvNorm(channels, channels, activation=nn.Identity)
        self.key_value = ConvNorm(channels, 2 * channels, activation=nn.Identity)
        self.position = ConvNorm(channels, channels, 7, groups=channels, activation=nn.Identity)
        self.gate = nn.Linear(2 * channels // heads, channels // heads) if gate else None
        self.output = ConvNorm(channels, channels, activation=nn.Identity)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        """(B, C, H, W) and (B, C, H/2, W/2) -> (B, C, H, W)."""
        rows, columns = coarse.shape[2:]
        query = split_heads(to_tokens(self.query(fine)), self.heads)
        # Both maps pass the shared batch norm in one call, or its running statistics would fit neither.
        tokens = torch.cat([to_tokens(coarse), to_tokens(fine)], dim=1) if self.topk else to_tokens(coarse)
        pairs = to_tokens(self.key_value(to_map(tokens, tokens.shape[1], 1)))
        coarse_pairs, fine_pairs = pairs.tensor_split([rows * columns], dim=1)
        key, value = (split_heads(part, self.heads) for part in coarse_pairs.chunk(2, dim=-1))
        if not self.topk:
            mixed = attend(query, key, value)
        else:
            mixed, most_attended = attend_and_rank(query, key, value, self.topk)
            chosen = children(most_attended, columns)
            fine_key, fine_value = (pick(split_heads(part, self.heads), chosen) for part in fine_pairs.chunk(2, dim=-1))
            detail = attend(query, fine_key, fine_value)
            if self.gate is None:
                mixed = mixed + detail
            else:
                mixed = mixed + self.gate(torch.cat([mixed, detail], dim=-1)).sigmoid() * (detail - mixed)
        position = self.position(to_map(merge_heads(value), rows, columns))
        position = F.interpolate(position, scale_factor=2, mode="bilinear")
        return self.output(to_map(merge_heads(mixed), 2 * rows, 2 * columns) + position)


class HSFT(nn.Module):
    """One block of sparse attention and a feed-forward layer, at half of `outputs` channels."""

    def __init__(self, fine: int, coarse: int, outputs: int, *, heads: int, topk: int, gate: bool) -> None:
        super().__init__()
        hidden = outputs // 2
        self.fine = ConvNorm(fine, hidden)
        self.coarse = ConvNorm(coarse, hidden)
        self.attention = SparseAttention(hidden, heads, topk, gate)
        self.feedforward = nn.Sequential(
            ConvNorm(hidden, 2 * hidden), ConvNorm(2 * hidden, hidden, activation=nn.Identity)
        )
        self.output = ConvNorm(2 * hidden, outputs)
        for module in (*self.attention.modules(), *self.feedforward.modules()):
            if isinstance(module, nn.Conv2d):
                nn.init.normal_(module.weight, std=0.02)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        x = self.fine(fine)
        attended = x + self.attention(x, self.coarse(coarse))
        return self.output(torch.cat([x, attended + self.feedforward(attended)], dim=1))


class PSFTNet(nn.Module):
    """EFPNet's stride-8 fusion, for the `neck` slot.

    `lateral_ratio` is the width of the stride-16 lateral against the model's. With `gate`, a learned gate blends the
    coarse and fine branches, which Eq. 10 adds; it is unused at `topk=0`, as in the paper's parameter counts.
    """

    def __init__(self, shape: NeckShape, *, topk: int = 8, gate: bool = False, lateral_ratio: float = 0.5) -> None:
        super().__init__()
        stride4, stride8, stride16, _ = shape.backbone
        self.lateral_channels = int(shape.hidden * lateral_ratio)
        self.spd_conv = ConvNorm(4 * stride4, shape.hidden // 2, 3)
        joined = shape.hidden // 2 + self.lateral_channels + stride8
        self.hsft = HSFT(joined, stride16, shape.hidden, heads=shape.heads // 2, topk=topk, gate=gate)

    def forward(self, maps: Sequence[Tensor], lateral: Tensor) -> Tensor:
        return self.hsft(torch.cat([self.spd_conv(space_to_depth(maps[0])), lateral, maps[1]], dim=1), maps[2])
