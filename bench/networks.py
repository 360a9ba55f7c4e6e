"""From a resolved model to a module, and from pixels to its input: what training and measuring share."""

import copy
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from mmdet.registry import MODELS
from mmengine.config import ConfigDict
from mmengine.registry import DefaultScope
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from bench.own.layout import convert_at_borders
from bench.own.loading import load
from bench.own.parts import own_part
from bench.suite.models import IMPORTS, LEVELS, Model
from uavdet.backbones.library import DeepestMaps
from uavdet.network import Network
from uavdet.slots import part
from uavdet.stock import network_of

if TYPE_CHECKING:
    from mmdet.models.detectors import BaseDetector

MAX_LOADER_WORKERS = 6


def build_detector(model: Model, weights: Path | None = None, *, fetch: bool = False) -> BaseDetector:
    """The registered MMDetection model, initialised or with `weights`. Only `fetch` loads a pretrained backbone."""
    with DefaultScope.overwrite_default_scope("mmdet"):
        detector = MODELS.build(ConfigDict(_buildable(model, fetch)))
    convert_at_borders(detector, is_tested=model.is_named)
    if weights is None:
        logging.disable(logging.INFO)  # mmengine would log three lines for every tensor
        try:
            detector.init_weights()
        finally:
            logging.disable(logging.NOTSET)
    else:
        detector.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True)["state_dict"])
    return detector


def _buildable(model: Model, fetch: bool) -> dict[str, Any]:
    """The config, with constructors where it has digests of code."""
    config = copy.deepcopy(model.config)
    for place, sources in model.code.items():
        if place == IMPORTS:
            load(sources)
            del config[IMPORTS]
        else:
            config[place] = {"type": own_part(place, config[place], sources)}
    if model.pretrained:
        config["backbone"]["pretrained"] = fetch
    if levels := config.pop(LEVELS, None):
        backbone = DeepestMaps(part("backbone", config["backbone"])(), levels)
        config["backbone"], config["neck"]["in_channels"] = {"type": lambda: backbone}, backbone.channels
    return config


def untrained(model: Model, seed: int = 0) -> Network:
    torch.manual_seed(seed)
    return network_of(build_detector(model))


def to_input(pixels: Tensor) -> Tensor:
    """(B, H, W, 3) uint8 -> (B, 3, H, W) fp32 in 0..1, laid out channels-last."""
    return pixels.permute(0, 3, 1, 2).float().div_(255)


def loader_workers(device: torch.device) -> int:
    """Processes that prepare images. On a CPU they would only take cores from the model."""
    return 0 if device.type == "cpu" else min(MAX_LOADER_WORKERS, torch.get_num_threads() - 1)


def loader[T](dataset: Dataset[T], device: torch.device, *, is_kept: bool = False, **options: Any) -> DataLoader[T]:
    """`is_kept` workers serve every epoch, from the dataset as it was at the first."""
    workers = loader_workers(device)
    # Python's default starts each worker afresh, to import torch and the models again for every split.
    context = "fork" if workers and sys.platform == "linux" else None
    return DataLoader(
        dataset,
        num_workers=workers,
        multiprocessing_context=context,
        persistent_workers=is_kept and workers > 0,
        **options,
    )
