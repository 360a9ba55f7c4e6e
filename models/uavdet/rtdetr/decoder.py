"""Query selection and the deformable decoder."""

import contextlib
import copy
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uavdet.boxes import logit
from uavdet.kernels.gradients import with_dense_gradient
from uavdet.kernels.switch import is_tuned
from uavdet.layers.attention import SelfAttention
from uavdet.layers.conv import unfused_conv_norm
from uavdet.layers.tokens import full_precision, mlp, no_autocast, pick, to_tokens
from uavdet.rtdetr.deformable import DeformableAttention
from uavdet.rtdetr.denoising import Denoising

CLASS_PRIOR = 0.01


class Outputs(NamedTuple):
    """Sets of predictions, stacked on the first axis."""

    logits: Tensor  # (sets, B, Q, classes)
    boxes: Tensor  # (sets, B, Q, 4) centre form, as fractions of the input


class Head(nn.Module):
    """Class logits and a box correction (in logits) for each token. The layers that give them are in full precision."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.score = nn.Linear(channels, classes)
        self.box = mlp(channels, channels, channels, 4)
        nn.init.constant_(self.score.bias, math.log(CLASS_PRIOR / (1 - CLASS_PRIOR)))
        for parameter in self.box[-1].parameters():
            nn.init.zeros_(parameter)

    def logits(self, tokens: Tensor) -> Tensor:
        with no_autocast(tokens):
            return self.score(full_precision(tokens))

    def correction(self, tokens: Tensor) -> Tensor:
        *hidden, last = self.box
        for layer in hidden:
            tokens = layer(tokens)
        with no_autocast(tokens):
            return last(full_precision(tokens))


class DecoderLayer(nn.Module):
    def __init__(self, channels: int, heads: int, feedforward: int) -> None:
        super().__init__()
        self.self_attention = SelfAttention(channels, heads)
        self.self_norm = nn.LayerNorm(channels)
        self.cross_attention = DeformableAttention(channels, heads)
        self.cross_norm = nn.LayerNorm(channels)
        self.feedforward = mlp(channels, feedforward, channels)
        self.feedforward_norm = nn.LayerNorm(channels)

    def forward(
        self,
        x: Tensor,
        position: Tensor,
        boxes: Tensor,
        memory: Tensor,
        sizes: Sequence[tuple[int, int]],
        blocked: Tensor | None,
    ) -> Tensor:
        x = self.self_norm(x + self.self_attention(x, position, blocked))
        x = self.cross_norm(x + self.cross_attention(x + position, boxes, memory, sizes))
        return self.feedforward_norm(x + self.feedforward(x))


def anchors(sizes: Sequence[tuple[int, int]], like: Tensor) -> tuple[Tensor, Tensor]:
    """One box a token as (N, 4) logits, and the (N, 1) mask of those clear of the border. The rest are infinite."""
    levels = []
    for level, (height, width) in enumerate(sizes):
        rows, columns = ((torch.arange(n, dtype=like.dtype, device=like.device) + 0.5) / n for n in (height, width))
        y, x = torch.meshgrid(rows, columns, indexing="ij")
        side = torch.full_like(x, 0.05 * 2**level)
        levels.append(torch.stack([x, y, side, side], dim=-1).view(-1, 4))
    boxes = torch.cat(levels)
    valid = ((boxes > 0.01) & (boxes < 0.99)).all(-1, keepdim=True)
    return logit(boxes).masked_fill(~valid, math.inf), valid


class Decoder(nn.Module):
    """Three maps -> `queries` scored boxes."""

    def __init__(self, *, classes: int, hidden: int, heads: int, feedforward: int, layers: int, queries: int) -> None:
        super().__init__()
        self.queries = queries
        self.projections = nn.ModuleList(unfused_conv_norm(hidden, hidden) for _ in range(3))
        self.proposal = nn.Sequential(nn.Linear(hidden, hidden), nn.LayerNorm(hidden))
        self.proposal_head = Head(hidden, classes)
        self.position = mlp(4, 2 * hidden, hidden)
        self.label_embedding = nn.Embedding(classes + 1, hidden, padding_idx=classes)
        layer = DecoderLayer(hidden, heads, feedforward)
        self.layers = nn.ModuleList(copy.deepcopy(layer) for _ in range(layers))
        self.heads = nn.ModuleList(Head(hidden, classes) for _ in range(layers))
        for module in (*self.projections.modules(), *self.proposal, *self.position):
            if isinstance(module, nn.Conv2d | nn.Linear):
                nn.init.xavier_uniform_(module.weight)

    def _propose(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        features = full_precision(self.proposal(tokens))
        return features, self.proposal_head.logits(features)

    def _placed(self, boxes: Tensor) -> Tensor:
        read, activation, write = self.position
        with no_autocast(boxes):
            hidden = activation(read(boxes))
        return write(hidden)

    def select(self, memory: Tensor, sizes: Sequence[tuple[int, int]]) -> tuple[Tensor, Tensor, Tensor]:
        """The features, class logits and box logits of the best-scoring tokens."""
        anchor_logits, valid = anchors(sizes, self.proposal_head.score.weight)
        # Only the chosen tokens get a gradient, and a second pass over those costs less than a backward one over all.
        is_repeated = is_tuned(memory) and memory.requires_grad
        with torch.no_grad() if is_repeated else contextlib.nullcontext():
            features, logits = self._propose(memory * valid)
        chosen = logits.amax(-1).topk(min(self.queries, memory.shape[1]), dim=1).indices
        if is_repeated:
            features, logits = self._propose(pick(memory, chosen) * valid[chosen])
        else:
            features, logits = pick(features, chosen), pick(logits, chosen)
        return features, logits, self.proposal_head.correction(features) + anchor_logits[chosen]

    def forward(self, maps: Sequence[Tensor], denoising: Denoising | None = None) -> tuple[Outputs, Outputs]:
        """The selected proposals (one set), and the decoder's sets with any denoising slots in front.

        In training there is a set for each layer; in eval mode, only the last layer's.
        """
        sizes = [(level.shape[2], level.shape[3]) for level in maps]
        projected = (with_dense_gradient(project(x)) for project, x in zip(self.projections, maps, strict=True))
        memory = torch.cat([to_tokens(x) for x in projected], dim=1)
        features, proposal_logits, box_logits = self.select(memory, sizes)
        proposals = Outputs(proposal_logits[None], box_logits.sigmoid()[None])

        # Outside training the queries keep their gradient, so that a heat map sees all that a score rests on.
        x, box_logits, blocked = features.detach() if self.training else features, box_logits.detach(), None
        if denoising is not None:
            x = torch.cat([self.label_embedding(denoising.labels), x], dim=1)
            box_logits = torch.cat([denoising.box_logits, box_logits], dim=1)
            blocked = denoising.blocked[: x.shape[1], : x.shape[1]]

        logits, supervised = [], []
        boxes = box_logits.sigmoid()
        for layer, head in zip(self.layers, self.heads, strict=True):
            assert isinstance(head, Head)
            reference = boxes.detach()
            x = layer(x, self._placed(reference), reference, memory, sizes, blocked)
            correction = head.correction(x)
            # A layer's loss reaches back into the box of the layer before it, and no further.
            previous, boxes = boxes, (correction + logit(reference)).sigmoid()
            if self.training or layer is self.layers[-1]:
                logits.append(head.logits(x))
                supervised.append((correction + logit(previous)).sigmoid() if previous.requires_grad else boxes)
        return proposals, Outputs(torch.stack(logits), torch.stack(supervised))
