"""One training run, from its Runner to its weights."""

import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from mmengine.optim import OptimWrapper, OptimWrapperDict
from mmengine.runner import Runner

from bench.data.detections import Detections
from bench.files import atomic
from bench.networks import build_detector, loader
from bench.own.layout import laid_out
from bench.store.keys import digest
from bench.train.batches import Batches, EpochSteps
from bench.train.checkpoints import save_tensors
from bench.train.epoch_end import EndOfEpoch
from bench.train.loop import BatchLoop, seed_everything
from bench.train.optimiser import build_optimisers, warmup_steps
from bench.train.setup import Training
from bench.train.start import start_from
from uavdet.backbones.library import TimmBackbone

STOCK_HOOKS = ("runtime_info", "timer", "sampler_seed", "logger", "param_scheduler", "checkpoint")
MAX_CURVE_POINTS = 400  # keeps a record under 100 KB


@dataclass(frozen=True, kw_only=True)
class Trained:
    results: dict[str, Any]  # the fields of a train record
    detections: Detections | None  # the chosen weights' on validation, unless they were chosen before a resume
    threads: int


class _Runner(Runner):
    """A Runner that is handed its loop, since a config could not hold the callbacks."""

    loop: BatchLoop

    def build_train_loop(self, loop: object) -> BatchLoop:
        return self.loop

    def _init_model_weights(self) -> None:
        """The model comes initialised, and MMDetection's DETRs would draw their weights again."""


def train(training: Training) -> Trained:
    """Train, or go on from the last finished epoch, and write the weights that did best on validation."""
    recipe, device = training.recipe, training.device
    # Each model has its own random stream, so that the rows of a table are independent.
    seed = int(digest([training.seed, training.model.config])[:15], 16)
    seed_everything(seed)
    detector = build_detector(training.model, fetch=True)
    started_share = start_from(detector, training.start) if training.start else None
    batches = Batches(training.images, recipe, seed)
    steps = loader(
        batches,
        device,
        is_kept=not recipe.mined_frames,  # or they would never see what is mined
        batch_size=None,
        sampler=EpochSteps(len(batches) // recipe.epochs),
        pin_memory=device.type == "cuda",
    )
    runner = _Runner(
        model=detector,
        work_dir=str(training.weights.parent),
        train_dataloader=steps,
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
    loop = runner.loop = BatchLoop(
        runner,
        steps,
        recipe=recipe,
        seed=seed,
        device=device,
        is_replayed=training.is_replayed,
        advance=training.advance,
    )
    end = EndOfEpoch(training, loop, batches.crops)
    runner.register_hook(end)
    available = torch.get_num_threads()
    try:
        runner.train()
        threads = torch.get_num_threads()
    finally:
        torch.set_num_threads(available)
        if end.board:
            end.board.close()

    meta = {"dataset_meta": {"classes": list(training.classes)}, "model": training.model.config}
    with atomic(training.weights) as draft:
        save_tensors({"state_dict": end.best_weights, "meta": meta}, draft)
    results = {
        "images_per_second": len(batches) * recipe.batch_size / loop.step_seconds,
        "waiting_share": loop.waiting_seconds / loop.step_seconds,
        "replayed": training.is_replayed,
        "validation_runtime": str(training.validation_runtime),
        "seconds": time.perf_counter() - end.start,
        "weights_sha256": weights_sha256(end.best_weights),
        "bit_exact": end.bit_exact,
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
    return Trained(results=results, detections=end.best_detections, threads=threads)


def weights_sha256(state: Mapping[str, torch.Tensor]) -> str:
    """A digest of the tensors' names and values, whatever their layout or file."""
    total = hashlib.sha256()
    for name, tensor in sorted(state.items()):
        total.update(name.encode() + tensor.cpu().contiguous().numpy().tobytes())
    return total.hexdigest()
