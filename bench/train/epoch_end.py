"""What follows each epoch, and going on from there after a stop."""

import time
from typing import Any

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.visualization import TensorboardVisBackend

from bench.data.detections import Detections
from bench.infer.predictor import Predictor
from bench.measure.accuracy import Scoring
from bench.store.records import Validation
from bench.suite.runtimes import Runtime
from bench.train.loop import BatchLoop
from bench.train.mining import MAX_KEPT, false_alarms
from bench.train.setup import Training
from bench.train.views import CropSampler, Spot
from uavdet.stock import network_of

FREE_SAVE_SECONDS, MAX_SAVING_SHARE = 2.0, 0.1


class EndOfEpoch(Hook):
    """Validates the averaged weights, keeps the best, mines false alarms, and saves all that a resume needs."""

    def __init__(self, training: Training, loop: BatchLoop, crops: CropSampler | None) -> None:
        self.training, self.loop, self.crops = training, loop, crops
        self.validations: list[Validation] = []
        self.best_weights: dict[str, torch.Tensor] = {}
        self.best_detections: Detections | None = None
        self.start = self.next_save = time.perf_counter()
        self.validating_seconds = 0.0
        self.bit_exact = training.device.type == "cpu"
        self.board = TensorboardVisBackend(str(training.board)) if training.board else None

    @property
    def conditions(self) -> dict[str, Any]:
        """What rounding depends on."""
        return {"hardware": self.training.hardware, "torch": str(torch.__version__), "threads": torch.get_num_threads()}

    @property
    def best(self) -> Validation:
        return max(reversed(self.validations), key=lambda validation: validation.fitness)

    def before_train(self, runner: Runner) -> None:
        if state := self.training.checkpoints.load(self.training.announce):
            before = state.get("conditions", self.conditions)
            torch.set_num_threads(min(before["threads"], torch.get_num_threads()))
            self.bit_exact &= state.get("bit_exact", True) and before == self.conditions
            self.loop.load_state_dict(state["loop"])
            self.validations = [Validation(**row) for row in state["validations"]]
            self.best_weights, self.start = state["best_weights"], time.perf_counter() - state["seconds"]
            self.validating_seconds = state.get("validating_seconds", 0.0)
            if self.crops:
                self.crops.false_alarms = [Spot(*spot) for spot in state["false_alarms"]]
            self.training.resumed(self.loop.epoch / self.loop.max_epochs)
            self.training.announce(f"resumes after epoch {self.loop.epoch}")

    def after_train_epoch(self, runner: Runner) -> None:
        training, epoch = self.training, len(self.loop.losses)
        line = f"epoch {epoch}/{training.recipe.epochs}  loss {self.loop.losses[-1]:.3f}"
        scalars = {"train/loss": self.loop.losses[-1], "train/learning_rate": self.loop.rate}
        if training.recipe.validates_after(epoch):
            self._validate(epoch)
            scalars |= {"val/ap50": self.validations[-1].ap50, "val/ap": self.validations[-1].ap}
            line += f"  val AP50 {self.validations[-1].ap50:.1f}  AP {self.validations[-1].ap:.1f}"
        if self.crops and training.recipe.mined_frames and epoch < training.recipe.epochs:
            random = np.random.default_rng([self.loop.seed, 3, epoch])
            predictor, split = self._predictor(training.mining_runtime), training.images.split
            found = false_alarms(predictor, split, training.recipe.mined_frames, random, training.advance_tiles)
            self.crops.false_alarms = [*self.crops.false_alarms, *found][-MAX_KEPT:]
        if time.perf_counter() >= self.next_save:
            self._save()
        if self.board:
            self.board.add_scalars(scalars, step=epoch)
            self.board.experiment.flush()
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
            "validating_seconds": self.validating_seconds,
            "conditions": self.conditions,
            "bit_exact": self.bit_exact,
        }
        self.training.checkpoints.save(state)
        # Where the disk is slow and epochs are short, saving every epoch would take longer than training.
        self.next_save = began + (time.perf_counter() - began - FREE_SAVE_SECONDS) / MAX_SAVING_SHARE

    def _predictor(self, runtime: Runtime) -> Predictor:
        training = self.training
        return Predictor(network_of(self.loop.average.model), training.recipe.protocol, training.device, runtime)

    def _validate(self, epoch: int) -> None:
        training, model, began = self.training, self.loop.average.model, time.perf_counter()
        found = self._predictor(training.validation_runtime).predict(training.validation, training.advance_tiles)
        scoring = Scoring(training.validation, len(training.classes), found, training.recipe.max_detections)
        assert scoring.ap is not None and scoring.ap50 is not None, "a split without targets is refused beforehand"
        seconds = began - self.start - self.validating_seconds
        self.validations.append(Validation(epoch=epoch, ap50=scoring.ap50, ap=scoring.ap, seconds=seconds))
        self.validating_seconds += time.perf_counter() - began
        if self.best.epoch == epoch:
            self.best_weights = {name: value.to("cpu", copy=True) for name, value in model.state_dict().items()}
            self.best_detections = found
