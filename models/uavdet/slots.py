"""The parts that can fill each slot of a model, by name."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from uavdet.backbones.efficientvit import EfficientViT
from uavdet.backbones.fasternet import FasterNet
from uavdet.backbones.hgnet import HGNetV2
from uavdet.backbones.library import TimmBackbone
from uavdet.backbones.resnet import ResNet
from uavdet.csce.fusion import CrossScaleContext, GatedFusion
from uavdet.csce.loss import IoUAdaptiveLoss
from uavdet.efpnet.attention import hcm, hilo
from uavdet.efpnet.dysample import DySample
from uavdet.efpnet.psft import PSFTNet
from uavdet.rtdetr.encoder import ConvFusion, GlobalAttention, nearest, strided_conv
from uavdet.rtdetr.loss import VarifocalLoss
from uavdet.uavdetr.alignment import SemanticAlignment
from uavdet.uavdetr.frequency import FrequencyDownsample, FrequencyFusion
from uavdet.uavdetr.loss import InnerSIoULoss

PartConfig = str | Mapping[str, Any]


def nothing(*sizes: int) -> None:
    """Leaves a slot empty."""


PARTS: dict[str, dict[str, Any]] = {
    "backbone": {
        "resnet10": functools.partial(ResNet, depths=(1, 1, 1, 1), width=64, bottleneck=False),
        "resnet18": functools.partial(ResNet, depths=(2, 2, 2, 2), width=64, bottleneck=False),
        "resnet34": functools.partial(ResNet, depths=(3, 4, 6, 3), width=64, bottleneck=False),
        "resnet50": functools.partial(ResNet, depths=(3, 4, 6, 3), width=64, bottleneck=True),
        "hgnetv2": HGNetV2,
        "fasternet": FasterNet,
        "efficientvit": EfficientViT,
        "timm": TimmBackbone,
    },
    "attention": {"aifi": GlobalAttention, "hilo": hilo, "hcm": hcm},
    "context": {"none": nothing, "csce": CrossScaleContext},
    "gate": {"none": nothing, "agff": GatedFusion},
    "upsample": {"nearest": nearest, "dysample": DySample},
    "neck": {"ccff": ConvFusion, "psft": PSFTNet, "msff": FrequencyFusion},
    "downsample": {"conv": strided_conv, "fd": FrequencyDownsample},
    "align": {"none": nothing, "sac": SemanticAlignment},
    "loss": {"varifocal": VarifocalLoss, "iou-adaptive": IoUAdaptiveLoss, "inner-siou": InnerSIoULoss},
}


def part(slot: str, config: PartConfig) -> Callable[..., Any]:
    """The constructor for a part's name, or for `{"type": name or constructor, option: value}` with options bound."""
    options = {"type": config} if isinstance(config, str) else dict(config)
    name = options.pop("type")
    if callable(name):
        return functools.partial(name, **options)
    if name not in PARTS[slot]:
        raise ValueError(f"{slot}: unknown part {name!r}. Choose from {', '.join(PARTS[slot])}.")
    return functools.partial(PARTS[slot][name], **options)
