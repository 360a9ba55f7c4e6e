"""From a resolved model to a module, and from pixels to its input: what training and measuring share."""

import copy
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from mmdet.registry import MODELS
from mmengine.config import ConfigDict
from mmengine.registry import DefaultScope
from torch import Tensor

from uavdet.network import Network
from uavdet.stock import network_of

if TYPE_CHECKING:
    from mmdet.models.detectors import BaseDetector

MAX_LOADER_WORKERS = 6


def build_detector(config: Mapping[str, Any], weights: Path | None = None) -> "BaseDetector":
    """The registered MMDetection model, initialised or with `weights`."""
    with DefaultScope.overwrite_default_scope("mmdet"):
        detector = MODELS.build(ConfigDict(copy.deepcopy(dict(config))))
    if weights is None:
        logging.disable(logging.INFO)  # mmengine would log three lines for every tensor
        try:
            detector.init_weights()
        finally:
            logging.disable(logging.NOTSET)
    else:
        detector.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True)["state_dict"])
    return detector


def untrained(config: Mapping[str, Any], seed: int = 0) -> Network:
    torch.manual_seed(seed)
    return network_of(build_detector(config))


def to_input(pixels: Tensor) -> Tensor:
    """(B, H, W, 3) uint8 -> (B, 3, H, W) fp32 in 0..1, laid out channels-last."""
    return pixels.permute(0, 3, 1, 2).float().div_(255)


def loader_workers(device: torch.device) -> int:
    """Processes that prepare images. On a CPU they would only take cores from the model."""
    return 0 if device.type == "cpu" else min(MAX_LOADER_WORKERS, torch.get_num_threads() - 1)
