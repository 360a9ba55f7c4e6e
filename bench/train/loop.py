"""Our training loop for mmengine's Runner."""

import math
import random
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from mmengine.runner import EpochBasedTrainLoop, Runner
from torch.utils.data import DataLoader

from bench.replay import Replay
from bench.suite.settings import Recipe
from bench.train.batches import Batch
from bench.train.optimiser import WeightAverage, learning_rate
from bench.train.step import columns, gradient_step
from uavdet.stock import network_of


def seed_everything(seed: int) -> None:
    """Our own code draws only from torch, but a user's module may not."""
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


class BatchLoop(EpochBasedTrainLoop):
    """Steps on padded tensors, past `train_step` and its data samples. The loss is read once an epoch."""

    def __init__(
        self,
        runner: Runner,
        dataloader: DataLoader[Batch],
        *,
        recipe: Recipe,
        seed: int,
        device: torch.device,
        is_replayed: bool,
        advance: Callable[[int], None],
    ) -> None:
        super().__init__(runner, dataloader, recipe.epochs)
        self.recipe, self.seed, self.device, self.advance = recipe, seed, device, advance
        self.average = WeightAverage(runner.model, recipe, self.max_iters)
        self.weights, step = list(runner.model.parameters()), gradient_step(network_of(runner.model), recipe)
        self._step = Replay(step) if is_replayed else step
        self.optimisers = [wrapper.optimizer for wrapper in runner.optim_wrapper.values()]
        self.losses: list[float] = []  # the mean of each finished epoch
        self.step_seconds = self.waiting_seconds = 0.0
        self._loss_sum = torch.zeros((), device=device)
        self._finite_steps = torch.zeros((), dtype=torch.long, device=device)  # of this epoch, before any that was not

    @property
    def rate(self) -> float:
        return self.optimisers[0].param_groups[0]["lr"]

    def run_epoch(self) -> None:
        self.runner.call_hook("before_train_epoch")
        self.runner.model.train()
        self.dataloader.sampler.epoch = self._epoch
        steps = enumerate(self.dataloader)
        # After the loader has drawn its own seed, which it does only once if its workers persist.
        seed_everything(int(np.random.default_rng([self.seed, 2, self._epoch]).integers(2**63)))
        self._loss_sum.zero_()
        self._finite_steps.zero_()
        start = ready = time.perf_counter()
        for index, batch in steps:
            self.waiting_seconds += time.perf_counter() - ready
            self.run_iter(index, batch)
            ready = time.perf_counter()
        loss = self._finite(self._loss_sum) / len(self.dataloader)
        # No checkpoint may hold what the epoch's last step has broken.
        if not torch.stack([weight.isfinite().all() for weight in self.weights]).all():
            raise FloatingPointError(f"the weights are not finite after step {self._iter}; try a lower learning_rate")
        self.step_seconds += time.perf_counter() - start
        self.losses.append(loss)
        self.runner.call_hook("after_train_epoch")
        self._epoch += 1

    def _finite(self, loss: torch.Tensor) -> float:
        if not math.isfinite(value := loss.item()):
            step = self._epoch * len(self.dataloader) + int(self._finite_steps) + 1
            raise FloatingPointError(f"the loss is not finite at step {step}; try a lower learning_rate")
        return value

    def run_iter(self, idx: int, data_batch: Batch) -> None:
        self.runner.call_hook("before_train_iter", batch_idx=idx, data_batch=data_batch)
        for group in (group for optimiser in self.optimisers for group in optimiser.param_groups):
            group["lr"] = learning_rate(self.recipe, self._iter, self.max_iters, group.get("warmup_from", 0))
        loss = self._step(*(column.to(self.device, non_blocking=True) for column in columns(data_batch)))
        if self.device.type == "cpu":  # where reading it is free
            self._finite(loss)
        for optimiser in self.optimisers:
            optimiser.step()
        self.average.update(self._iter + 1)
        self._loss_sum += loss
        self._finite_steps += self._loss_sum.isfinite()
        self.runner.call_hook("after_train_iter", batch_idx=idx, data_batch=data_batch, outputs=None)
        self._iter += 1
        self.advance(self.recipe.batch_size)

    def state_dict(self) -> dict[str, Any]:
        """Everything that the next epoch depends on."""
        return {
            "model": self.runner.model.state_dict(),
            "average": self.average.model.state_dict(),
            "optimiser": self.runner.optim_wrapper.state_dict(),
            "losses": self.losses,
            "step_seconds": self.step_seconds,
            "waiting_seconds": self.waiting_seconds,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.runner.model.load_state_dict(state["model"])
        self.average.model.load_state_dict(state["average"])
        self.runner.optim_wrapper.load_state_dict(state["optimiser"])
        self.losses, self.step_seconds = state["losses"], state["step_seconds"]
        self.waiting_seconds = state.get("waiting_seconds", 0.0)
        self._epoch, self._iter = len(self.losses), len(self.losses) * len(self.dataloader)
