"""YOLOv7 (Wang et al., CVPR 2023)."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uavdet.boxes import Targets
from uavdet.layers.conv import ConvNorm, RepConv, chained
from uavdet.layers.tokens import no_autocast
from uavdet.slots import PartConfig, part
from uavdet.yolo.anchors import AnchorHead, anchor_losses
from uavdet.yolo.blocks import pooled_pyramid
from uavdet.yolo.dense import DenseNetwork


class ELAN(nn.Module):
    """Four chained 3x3 convolutions beside a bypass. A `dense` one, for the neck, halves their width and joins all."""

    def __init__(self, inputs: int, width: int, outputs: int, *, dense: bool = False) -> None:
        super().__init__()
        inner, self.step = (width // 2, 1) if dense else (width, 2)
        self.bypass, self.entry = ConvNorm(inputs, width), ConvNorm(inputs, width)
        self.chain = nn.ModuleList(ConvNorm(inner if index else width, inner, 3) for index in range(4))
        self.exit = ConvNorm(4 * width, outputs)

    def forward(self, x: Tensor) -> Tensor:
        bypass = self.bypass(x)
        return self.exit(torch.cat([*chained(self.entry(x), self.chain)[:: -self.step], bypass], dim=1))


class Down(nn.Module):
    """A strided convolution beside a max-pool, each `width` wide."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.pooled = ConvNorm(inputs, width)
        self.strided = nn.Sequential(ConvNorm(inputs, width), ConvNorm(width, width, 3, 2))

    def forward(self, x: Tensor) -> Tensor:
        pooled = self.pooled(F.max_pool2d(x, 2))
        return torch.cat([self.strided(x), pooled], dim=1)


class SPPCSPC(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.before = nn.Sequential(ConvNorm(inputs, width), ConvNorm(width, width, 3), ConvNorm(width, width))
        self.after = nn.Sequential(ConvNorm(4 * width, width), ConvNorm(width, width, 3))
        self.bypass = ConvNorm(inputs, width)
        self.exit = ConvNorm(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.exit(torch.cat([self.after(pooled_pyramid(self.before(x))), self.bypass(x)], dim=1))


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stem = [ConvNorm(3, 32, 3), ConvNorm(32, 64, 3, 2), ConvNorm(64, 64, 3), ConvNorm(64, 128, 3, 2)]
        self.stages = nn.Sequential(
            nn.Sequential(*stem, ELAN(128, 64, 256), Down(256, 128), ELAN(256, 128, 512)),
            nn.Sequential(Down(512, 256), ELAN(512, 256, 1024)),
            nn.Sequential(Down(1024, 512), ELAN(1024, 256, 1024), SPPCSPC(1024, 512)),
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        return chained(images, self.stages)[1:]


class TopDown(nn.Module):
    """Fuses a backbone map of 4 x `width` channels with the deeper map, of 2 x `width`."""

    def __init__(self, width: int, upsample: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.deep = nn.Sequential(ConvNorm(2 * width, width), upsample(width))
        self.lateral = ConvNorm(4 * width, width)
        self.block = ELAN(2 * width, width, width, dense=True)

    def forward(self, x: Tensor, deep: Tensor) -> Tensor:
        deep = self.deep(deep)
        return self.block(torch.cat([self.lateral(x), deep], dim=1))


class Neck(nn.Module):
    channels = (256, 512, 1024)

    def __init__(self, upsample: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.top_down4, self.top_down3 = TopDown(256, upsample), TopDown(128, upsample)
        self.down3, self.bottom_up4 = Down(128, 128), ELAN(512, 256, 256, dense=True)
        self.down4, self.bottom_up5 = Down(256, 256), ELAN(1024, 512, 512, dense=True)
        self.widen = nn.ModuleList(RepConv(width // 2, width) for width in self.channels)

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        top4 = self.top_down4(maps[1], maps[2])
        out3 = self.top_down3(maps[0], top4)
        out4 = self.bottom_up4(torch.cat([self.down3(out3), top4], dim=1))
        out5 = self.bottom_up5(torch.cat([self.down4(out4), maps[2]], dim=1))
        return [widen(x) for widen, x in zip(self.widen, (out3, out4, out5), strict=True)]


class YOLOv7Network(DenseNetwork):
    NMS_IOU = 0.6
    head: AnchorHead

    def __init__(self, *, num_classes: int, upsample: PartConfig) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.neck = Neck(part("upsample", upsample))
        self.head = AnchorHead(Neck.channels, num_classes)

    def loss(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        anchored = self.head.anchored(self.features(images))
        with no_autocast(images):
            return anchor_losses(anchored, targets._replace(boxes=targets.in_pixels(images)))
