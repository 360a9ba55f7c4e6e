"""Spotter's layers: dense 3x3 convolutions, which a CPU runs near its peak, down to stride 16 and back to 8."""

import itertools
from collections.abc import Sequence

from torch import Tensor, nn

from uavdet.boxes import Predictions, Targets
from uavdet.layers.conv import ConvNorm, Skip, chained
from uavdet.layers.tokens import no_autocast
from uavdet.network import Network
from uavdet.slots import PartConfig, part
from uavdet.spotter.head import CentreHead, peaks
from uavdet.spotter.loss import centre_losses

STRIDE = 8
MID_GREY = 0.45


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int | None = None) -> ConvNorm:
    return ConvNorm(inputs, outputs, kernel, stride, padding=padding, activation=nn.ReLU)


class Backbone(nn.Module):
    """Images -> a map of each of `widths`, from stride 2 on."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.stem = _conv(3, widths[0], 4, 2, padding=1)
        self.stages = nn.ModuleList(
            nn.Sequential(_conv(before, width, 3, 2), Skip(_conv(width, width), _conv(width, width)))
            for before, width in itertools.pairwise(widths)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        return chained(self.stem(images - MID_GREY), self.stages)


class TopDown(nn.Module):
    """Adds a deep map to the next finer one."""

    def __init__(self, fine: int, deep: int, upsample: nn.Module) -> None:
        super().__init__()
        self.lateral, self.upsample, self.mix = _conv(deep, fine, 1), upsample, _conv(fine, fine)

    def forward(self, fine: Tensor, deep: Tensor) -> Tensor:
        return self.mix(fine + self.upsample(self.lateral(deep)))


class SpotterNetwork(Network):
    """`widths` are those at strides 2, 4, 8 and 16. It leaves a large target to a reduced level of the tile pyramid.

    With `mirrored` it predicts from each image and its mirror image, which seldom share a false alarm.
    """

    def __init__(self, *, num_classes: int, widths: Sequence[int], upsample: PartConfig, mirrored: bool) -> None:
        super().__init__()
        _, _, fine, deep = widths
        self.mirrored, self.backbone = mirrored, Backbone(widths)
        self.neck = TopDown(fine, deep, part("upsample", upsample)(fine))
        self.head = CentreHead(fine, num_classes, STRIDE)

    def _map(self, images: Tensor) -> Tensor:
        return self.neck(*self.backbone(images)[-2:])

    def features(self, images: Tensor) -> list[Tensor]:
        return [self._map(images), self._map(images.flip(3)).flip(3)] if self.mirrored else [self._map(images)]

    def forward(self, images: Tensor) -> Predictions:
        cells = self.head(*self.features(images))
        with no_autocast(images):
            return peaks(cells)

    def detect(self, images: Tensor, floor: float, cap: int) -> Predictions:
        return self(images)

    def loss(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        cells = self.head(self._map(images))
        with no_autocast(images):
            return centre_losses(cells, targets._replace(boxes=targets.in_pixels(images)))
