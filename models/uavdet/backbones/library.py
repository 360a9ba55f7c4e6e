"""Backbones from timm, and any backbone under a neck that reads only its deepest maps."""

import torch
from torch import Tensor, nn

from uavdet.layers.conv import Fusable
from uavdet.layers.folding import fold_norms

STRIDES = (4, 8, 16, 32)


class TimmBackbone(Fusable):
    """One of timm's models, by its name. With `pretrained`, timm fetches its weights from Hugging Face."""

    def __init__(self, *, name: str = "resnet18", pretrained: bool = True) -> None:
        import timm  # it takes a second

        super().__init__()
        self.model = timm.create_model(name, features_only=True, pretrained=pretrained)
        strides, settings = self.model.feature_info.reduction(), self.model.pretrained_cfg
        if not set(STRIDES) <= set(strides):
            raise ValueError(f"timm's {name} has maps at strides {strides}, and a backbone needs {list(STRIDES)}")
        self.levels = [max(i for i, found in enumerate(strides) if found == stride) for stride in STRIDES]
        self.channels = [self.model.feature_info.channels()[level] for level in self.levels]
        self.channels_at_end = getattr(self.model, "output_fmt", None) == "NHWC"
        self.origin = (settings.get("hf_hub_id") or name) if pretrained else None  # with the tag that timm chose
        for statistic in ("mean", "std"):
            self.register_buffer(statistic, torch.tensor(settings[statistic]).view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.model((images - self.get_buffer("mean")) / self.get_buffer("std"))
        return [maps[level].movedim(-1, 1) if self.channels_at_end else maps[level] for level in self.levels]

    def fuse(self) -> None:
        fold_norms(self.model)


class DeepestMaps(nn.Module):
    """The last `levels` of a backbone's four maps."""

    def __init__(self, backbone: nn.Module, levels: int) -> None:
        super().__init__()
        self.backbone, self.channels = backbone, vars(backbone)["channels"][-levels:]

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.backbone(images)[-len(self.channels) :])
