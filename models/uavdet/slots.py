"""The parts that can fill each slot of a model, by name."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from uavdet.efpnet.attention import hcm, hilo
from uavdet.efpnet.dysample import DySample
from uavdet.efpnet.psft import PSFTNet
from uavdet.rtdetr.encoder import ConvFusion, GlobalAttention, nearest
from uavdet.rtdetr.loss import VarifocalLoss
from uavdet.rtdetr.resnet import ResNet

PartConfig = str | Mapping[str, Any]

PARTS: dict[str, dict[str, Any]] = {
    "backbone": {
        "resnet18": functools.partial(ResNet, depths=(2, 2, 2, 2), width=64, bottleneck=False),
        "resnet50": functools.partial(ResNet, depths=(3, 4, 6, 3), width=64, bottleneck=True),
        "resnet10": functools.partial(ResNet, depths=(1, 1, 1, 1), width=64, bottleneck=False),
    },
    "attention": {"aifi": GlobalAttention, "hilo": hilo, "hcm": hcm},
    "upsample": {"nearest": nearest, "dysample": DySample},
    "neck": {"ccff": ConvFusion, "psft": PSFTNet},
    "loss": {"varifocal": VarifocalLoss},
}


def part(slot: str, config: PartConfig) -> Callable[..., Any]:
    """The constructor for a part's name, or for `{"type": name, option: value, ...}` with its options bound."""
    options = {"type": config} if isinstance(config, str) else dict(config)
    name = options.pop("type")
    if name not in PARTS[slot]:
        raise ValueError(f"{slot}: unknown part {name!r}. Choose from {', '.join(PARTS[slot])}.")
    return functools.partial(PARTS[slot][name], **options)
