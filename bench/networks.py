"""From a resolved model to a module, and from pixels to its input: what training and measuring share."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor

from uavdet import RTDETR

MAX_LOADER_WORKERS = 6


def build_detector(config: Mapping[str, Any], weights: Path | None = None) -> RTDETR:
    """The registered MMDetection model. Its `network` is the plain module that the harness runs."""
    detector = MODELS.build(copy.deepcopy(dict(config)))
    if weights is not None:
        detector.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True)["state_dict"])
    return detector


def to_input(pixels: Tensor) -> Tensor:
    """(B, H, W, 3) uint8 -> (B, 3, H, W) fp32 in 0..1, laid out channels-last."""
    return pixels.permute(0, 3, 1, 2).float().div_(255)


def loader_workers(device: torch.device) -> int:
    """Processes that prepare images. On a CPU they would only take cores from the model."""
    return 0 if device.type == "cpu" else min(MAX_LOADER_WORKERS, torch.get_num_threads() - 1)
