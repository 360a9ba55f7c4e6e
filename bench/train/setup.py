"""All that one training run is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from bench.data.cache import ImageCache
from bench.data.dataset import Split
from bench.suite.models import Model
from bench.suite.runtimes import PLAIN, Runtime, training_runtime
from bench.suite.settings import Recipe
from bench.train.checkpoints import Checkpoints


@dataclass(frozen=True, kw_only=True)
class Training:
    model: Model
    start: Path | None = None  # weights
    recipe: Recipe  # with its precision decided
    seed: int
    images: ImageCache
    validation: Split
    classes: tuple[str, ...]
    device: torch.device
    weights: Path  # where the chosen weights go; the checkpoints lie beside them
    board: Path | None = None  # for TensorBoard's files
    hardware: str = ""  # its name
    advance: Callable[[int], None] = lambda images: None
    advance_tiles: Callable[[int], None] = lambda tiles: None
    resumed: Callable[[float], None] = lambda share: None
    announce: Callable[[str], None] = lambda line: None

    @property
    def is_replayed(self) -> bool:
        """MMDetection's detectors have no fixed shapes, and a recording would freeze the Python of others' code."""
        return self.recipe.execution == "graphs" and self.model.is_ours and not self.model.is_foreign

    @property
    def mining_runtime(self) -> Runtime:
        return training_runtime(self.device.type, self.recipe)

    @property
    def validation_runtime(self) -> Runtime:
        """A lone validation is the one that the tables need, so that it is not done twice."""
        return PLAIN if self.recipe.validates_once else self.mining_runtime

    @property
    def checkpoints(self) -> Checkpoints:
        """What a resume starts from. They are the caller's to discard, once the results are safe."""
        return Checkpoints(self.weights.parent)
