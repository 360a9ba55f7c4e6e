"""YOLOv5 (anchor-free), v8 and 11: one graph, whose blocks differ by generation."""

import functools
from collections.abc import Callable, Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from uavdet.backbones.library import DeepestMaps
from uavdet.boxes import Targets
from uavdet.layers.conv import ConvNorm, chained
from uavdet.layers.tokens import no_autocast
from uavdet.slots import PartConfig, part
from uavdet.yolo.blocks import C2PSA, C3, SPPF, C2f, bottleneck
from uavdet.yolo.dense import DenseNetwork
from uavdet.yolo.head import AnchorFreeHead
from uavdet.yolo.loss import aligned_losses

Generation = Literal[5, 8, 11]
Block = Callable[[int, int, int], nn.Module]  # its place among the eight, its inputs and its outputs
BACKBONE_BLOCKS = 4  # the neck's four follow


def _block(
    generation: Generation, repeats: Sequence[int], nested: bool, place: int, inputs: int, outputs: int
) -> nn.Module:
    shortcut, count = place < BACKBONE_BLOCKS, repeats[min(place, BACKBONE_BLOCKS)]
    if generation == 5:
        return C3(inputs, outputs, count, lambda width: bottleneck(width, kernel=1, shortcut=shortcut))
    if generation == 8:
        return C2f(inputs, outputs, count, lambda width: bottleneck(width, shortcut=shortcut))

    def unit(width: int) -> nn.Module:
        deep = place in (2, 3, 7)
        return C3(width, width, 2, bottleneck) if nested or deep else bottleneck(width, expansion=0.5)

    return C2f(inputs, outputs, count, unit, expansion=0.25 if place < 2 else 0.5)


class Backbone(nn.Module):
    """Images -> maps at strides 8, 16 and 32, with `channels` channels."""

    def __init__(self, generation: Generation, widths: Sequence[int], block: Block) -> None:
        super().__init__()
        self.stem = ConvNorm(3, widths[0], 6, 2, padding=2) if generation == 5 else ConvNorm(3, widths[0], 3, 2)
        self.stages, channels = nn.ModuleList(), [widths[0]]
        for place, width in enumerate(widths[1:]):
            channels.append(2 * width if generation == 11 and place < 2 else width)
            self.stages.append(nn.Sequential(ConvNorm(channels[-2], width, 3, 2), block(place, width, channels[-1])))
        self.top = nn.Sequential(SPPF(widths[-1]), C2PSA(widths[-1]) if generation == 11 else nn.Identity())
        self.channels = channels[2:]

    def forward(self, images: Tensor) -> list[Tensor]:
        *_, stride8, stride16, stride32 = chained(self.stem(images), self.stages)
        return [stride8, stride16, self.top(stride32)]


class PathAggregation(nn.Module):
    """Top-down, then bottom-up. With `narrowing`, as in YOLOv5, a map loses half its width on the way down."""

    def __init__(
        self,
        inputs: Sequence[int],
        outputs: Sequence[int],
        block: Block,
        upsample: Callable[[int], nn.Module],
        *,
        narrowing: bool,
    ) -> None:
        super().__init__()
        out3, out4, out5 = outputs
        top4, top5 = (out3, out4) if narrowing else (out4, inputs[2])
        self.lateral5 = ConvNorm(inputs[2], top5) if narrowing else nn.Identity()
        self.upsample5, self.top_down4 = upsample(top5), block(4, top5 + inputs[1], out4)
        self.lateral4 = ConvNorm(out4, top4) if narrowing else nn.Identity()
        self.upsample4, self.top_down3 = upsample(top4), block(5, top4 + inputs[0], out3)
        self.down3, self.bottom_up4 = ConvNorm(out3, out3, 3, 2), block(6, out3 + top4, out4)
        self.down4, self.bottom_up5 = ConvNorm(out4, out4, 3, 2), block(7, out4 + top5, out5)

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        top5 = self.lateral5(maps[2])
        top4 = self.lateral4(self.top_down4(torch.cat([self.upsample5(top5), maps[1]], dim=1)))
        out3 = self.top_down3(torch.cat([self.upsample4(top4), maps[0]], dim=1))
        out4 = self.bottom_up4(torch.cat([self.down3(out3), top4], dim=1))
        return [out3, out4, self.bottom_up5(torch.cat([self.down4(out4), top5], dim=1))]


class YOLONetwork(DenseNetwork):
    """`widths` are of the five strided convolutions, and `repeats` of the backbone's four blocks and then the neck's.

    `nested` makes every unit of YOLO11 a small C3, as from its size m up. Otherwise only those of deep maps are.
    """

    NMS_IOU = 0.7
    head: AnchorFreeHead

    def __init__(
        self,
        *,
        num_classes: int,
        generation: Generation,
        widths: Sequence[int],
        repeats: Sequence[int],
        upsample: PartConfig,
        nested: bool = False,
        backbone: PartConfig | None = None,
    ) -> None:
        super().__init__()
        block = functools.partial(_block, generation, repeats, nested)
        body = DeepestMaps(part("backbone", backbone)(), 3) if backbone else Backbone(generation, widths, block)
        self.backbone = body
        self.neck = PathAggregation(
            body.channels, widths[2:], block, part("upsample", upsample), narrowing=generation == 5
        )
        self.head = AnchorFreeHead(widths[2:], num_classes, separable=generation == 11)

    def loss(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        cells = self.head.cells(self.features(images))
        with no_autocast(images):
            return aligned_losses(cells, targets._replace(boxes=targets.in_pixels(images)))
