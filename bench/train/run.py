"""One training run: the Runner, the choice of checkpoint on validation, and resuming."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.optim import OptimWrapper, OptimWrapperDict
from mmengine.runner import Runner
from torch.utils.data import DataLoader

from bench.data.cache import ImageCache
from bench.data.dataset import Split
from bench.data.detections import Detections
from bench.files import atomic
from bench.infer.predictor import Predictor
from bench.measure.accuracy import Scoring
from bench.networks import build_detector, loader_workers
from bench.own.layout import laid_out
from bench.store.keys import digest
from bench.store.records import Validation
from bench.suite.models import Model
from bench.suite.settings import Recipe
from bench.train.batches import Batches, EpochSteps
from bench.train.loop import BatchLoop, seed_everything
from bench.train.mining import MAX_KEPT, false_alarms
from bench.train.optimiser import build_optimisers, warmup_steps
from bench.train.start import start_from
from bench.train.views import CropSampler, Spot
from uavdet.backbones.library import TimmBackbone
from uavdet.stock import network_of

STOCK_HOOKS = ("runtime_info", "timer", "sampler_seed", "logger", "param_scheduler", "checkpoint")
FREE_SAVE_SECONDS, MAX_SAVING_SHARE = 2.0, 0.1
MAX_CURVE_POINTS = 400  # keeps a record under 100 KB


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
    weights: Path  # where the chosen weights go; the checkpoint lies beside them
    advance: Callable[[int], None] = lambda images: None
    advance_tiles: Callable[[int], None] = lambda tiles: None
    resumed: Callable[[float], None] = lambda share: None
    announce: Callable[[str], None] = lambda line: None

    @property
    def checkpoint(self) -> Path:
        """What a resume starts from. It is the caller's to remove, once the results are safe."""
        return self.weights.with_name("last.pt")


@dataclass(frozen=True, kw_only=True)
class Trained:
    results: dict[str, Any]  # the fields of a train record
    detections: Detections | None  # the chosen weights' on validation, unless they were chosen before a resume


class _Runner(Runner):
    """A Runner that is handed its loop, since a config could not hold the callbacks."""

    loop: BatchLoop

    def build_train_loop(self, loop: object) -> BatchLoop:
        return self.loop

    def _init_model_weights(self) -> None:
        """The model comes initialised, and MMDetection's DETRs would draw their weights again."""


class _EndOfEpoch(Hook):
    """Validates the averaged weights, keeps the best, mines false alarms, and saves all that a resume needs."""

    def __init__(self, training: Training, loop: BatchLoop, crops: CropSampler | None) -> None:
        self.training, self.loop, self.crops = training, loop, crops
        self.validations: list[Validation] = []
        self.best_weights: dict[str, torch.Tensor] = {}
        self.best_detections: Detections | None = None
        self.start = self.next_save = time.perf_counter()

    @property
    def best(self) -> Validation:
        return max(reversed(self.validations), key=lambda validation: validation.fitness)

    def before_train(self, runner: Runner) -> None:
        if self.training.checkpoint.exists():
            state = torch.load(self.training.checkpoint, map_location="cpu", weights_only=True)
            self.loop.load_state_dict(state["loop"])
            self.validations = [Validation(**row) for row in state["validations"]]
            self.best_weights, self.start = state["best_weights"], time.perf_counter() - state["seconds"]
            if self.crops:
                self.crops.false_alarms = [Spot(*spot) for spot in state["false_alarms"]]
            self.training.resumed(self.loop.epoch / self.loop.max_epochs)
            self.training.announce(f"resumes after epoch {self.loop.epoch}")

    def after_train_epoch(self, runner: Runner) -> None:
        training, epoch = self.training, len(self.loop.losses)
        line = f"epoch {epoch}/{training.recipe.epochs}  loss {self.loop.losses[-1]:.3f}"
        if training.recipe.validates_after(epoch):
            self._validate(epoch)
            line += f"  val AP50 {self.validations[-1].ap50:.1f}  AP {self.validations[-1].ap:.1f}"
        if self.crops and training.recipe.mined_frames and epoch < training.recipe.epochs:
            random = np.random.default_rng([self.loop.seed, 3, epoch])
            found = false_alarms(
                self._predictor(), training.images.split, training.recipe.mined_frames, random, training.advance_tiles
            )
            self.crops.false_alarms = [*self.crops.false_alarms, *found][-MAX_KEPT:]
        if time.perf_counter() >= self.next_save:
            self._save()
        runner.logger.info(line)
        training.announce(line)

    def _save(self) -> None:
        began = time.perf_counter()
        state = {
            "false_alarms": [tuple(spot) for spot in self.crops.false_alarms] if self.crops else [],
            "loop": self.loop.state_dict(),
            "validations": [validation.model_dump() for validation in self.validations],
            "best_weights": self.best_weights,
            "seconds": time.perf_counter() - self.start,
        }
        with atomic(self.training.checkpoint) as draft:
            torch.save(state, draft)
        # Where the disk is slow and epochs are short, saving every epoch would take longer than training.
        self.next_save = began + (time.perf_counter() - began - FREE_SAVE_SECONDS) / MAX_SAVING_SHARE

    def _predictor(self) -> Predictor:
        return Predictor(network_of(self.loop.average.model), self.training.recipe.protocol, self.training.device)

    def _validate(self, epoch: int) -> None:
        training, model = self.training, self.loop.average.model
        found = self._predictor().predict(training.validation, training.advance_tiles)
        scoring = Scoring(training.validation, len(training.classes), found, training.recipe.max_detections)
        assert scoring.ap is not None and scoring.ap50 is not None, "a split without targets is refused beforehand"
        self.validations.append(Validation(epoch=epoch, ap50=scoring.ap50, ap=scoring.ap))
        if self.best.epoch == epoch:
            self.best_weights = {name: value.to("cpu", copy=True) for name, value in model.state_dict().items()}
            self.best_detections = found


def train(training: Training) -> Trained:
    """Train, or go on from the last finished epoch, and write the weights that did best on validation."""
    recipe, device = training.recipe, training.device
    # Each model has its own random stream, so that the rows of a table are independent.
    seed = int(digest([training.seed, training.model.config])[:15], 16)
    seed_everything(seed)
    detector = build_detector(training.model, fetch=True)
    started_share = start_from(detector, training.start) if training.start else None
    batches, workers = Batches(training.images, recipe, seed), loader_workers(device)
    loader = DataLoader(
        batches,
        batch_size=None,
        sampler=EpochSteps(len(batches) // recipe.epochs),
        num_workers=workers,
        persistent_workers=workers > 0 and not recipe.mined_frames,  # or they would never see what is mined
        pin_memory=device.type == "cuda",
    )
    runner = _Runner(
        model=detector,
        work_dir=str(training.weights.parent),
        train_dataloader=loader,
        train_cfg={},
        optim_wrapper={},
        default_hooks=dict.fromkeys(STOCK_HOOKS),
        default_scope="mmdet",
        randomness={"seed": seed % 2**32},
        experiment_name=training.weights.parent.name,
    )
    laid_out(detector, device)
    optimisers = build_optimisers(detector, recipe)
    runner.optim_wrapper = OptimWrapperDict(**{name: OptimWrapper(each) for name, each in optimisers.items()})
    loop = runner.loop = BatchLoop(runner, loader, recipe=recipe, seed=seed, device=device, advance=training.advance)
    end = _EndOfEpoch(training, loop, batches.crops)
    runner.register_hook(end)
    runner.train()

    meta = {"dataset_meta": {"classes": list(training.classes)}, "model": training.model.config}
    with atomic(training.weights) as draft:
        torch.save({"state_dict": end.best_weights, "meta": meta}, draft)
    results = {
        "images_per_second": len(batches) * recipe.batch_size / loop.step_seconds,
        "seconds": time.perf_counter() - end.start,
        "weights_sha256": weights_sha256(end.best_weights),
        "bit_exact": device.type == "cpu",
        "steps": len(batches),
        "warmup_steps": warmup_steps(recipe, len(batches)),
        "ema_steps": loop.average.memory_steps,
        "memory_format": "channels-last",
        "pretrained": next((each.origin for each in detector.modules() if isinstance(each, TimmBackbone)), None),
        "started_share": started_share,
        "best_epoch": end.best.epoch,
        "losses": loop.losses[:: -(-len(loop.losses) // MAX_CURVE_POINTS)],
        "validations": end.validations[:: -(-len(end.validations) // MAX_CURVE_POINTS)],
    }
    return Trained(results=results, detections=end.best_detections)


def weights_sha256(state: Mapping[str, torch.Tensor]) -> str:
    """A digest of the tensors' names and values, whatever their layout or file."""
    total = hashlib.sha256()
    for name, tensor in sorted(state.items()):
        total.update(name.encode() + tensor.cpu().contiguous().numpy().tobytes())
    return total.hexdigest()
