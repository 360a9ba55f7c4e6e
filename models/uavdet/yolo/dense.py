"""What the YOLOs share: a box for every cell of three maps, and NMS."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.ops import batched_nms

from uavdet.boxes import Predictions
from uavdet.network import Network

STRIDES = (8, 16, 32)
MAX_CANDIDATES = 30_000  # bounds the time of NMS
PRIOR_SIDE = 640  # the input size that the starting biases assume


def cell_corners(maps: Sequence[Tensor], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Each cell's (column, row) as (cells, 2), and its stride as (cells, 1): finest level first, row by row."""
    corners, strides = [], []
    for level, stride in zip(maps, STRIDES, strict=True):
        rows, columns = (torch.arange(n, dtype=dtype, device=level.device) for n in level.shape[2:])
        corners.append(torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1).flatten(0, 1))
        strides.append(torch.full_like(corners[-1][:, :1], stride))
    return torch.cat(corners), torch.cat(strides)


class DenseNetwork(Network):
    """`forward` gives (B, N, 4) corners in pixels and (B, N, classes) scores. The input's sides are multiples of 32."""

    NMS_IOU: float
    backbone: nn.Module
    neck: nn.Module
    head: nn.Module

    def features(self, images: Tensor) -> list[Tensor]:
        return self.neck(self.backbone(images))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.head(self.features(images))

    def detect(self, images: Tensor, floor: float, cap: int) -> Predictions:
        """A box may be kept under several classes."""
        found = []
        for boxes, by_class in zip(*self(images), strict=True):
            # Written so that NaN passes, and is reported as a diverged model and not as an empty image.
            cells, labels = (~(by_class < floor)).nonzero(as_tuple=True)
            scores, best = by_class[cells, labels].topk(min(len(cells), MAX_CANDIDATES))
            boxes, labels = boxes[cells[best]], labels[best]
            kept = batched_nms(boxes, scores, labels, self.NMS_IOU)[:cap]
            found.append((boxes[kept], scores[kept], labels[kept]))
        return Predictions.pad(found, cap)
