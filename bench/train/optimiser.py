"""The optimisers, their schedule and the average of the weights, all scaled to the length of the run."""

import copy
import math
from typing import Any

import torch
from torch import Tensor, nn

from bench.suite.settings import Recipe
from bench.train.muon import Muon

MAX_WARMUP_SHARE = 0.1
MAX_EMA_STEPS = 10_000
MIN_HIDDEN_SIDE = 8  # a thinner matrix reads boxes, or writes boxes or scores


def build_optimisers(model: nn.Module, recipe: Recipe) -> dict[str, torch.optim.Optimizer]:
    """AdamW and, if the recipe says so, Muon for the hidden matrices. Only weights decay."""
    groups: dict[str, list[Tensor]] = {"hidden": [], "weights": [], "gains": [], "biases": []}
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            groups["biases"].append(parameter)
        elif parameter.ndim <= 1:
            groups["gains"].append(parameter)
        else:
            hidden = min(len(parameter), parameter[0].numel()) >= MIN_HIDDEN_SIDE and "embedding" not in name
            groups["hidden" if hidden and recipe.optimiser == "muon" else "weights"].append(parameter)
    settings: list[dict[str, Any]] = [
        {"params": groups["weights"], "weight_decay": recipe.weight_decay},
        {"params": groups["gains"], "weight_decay": 0.0},
        {"params": groups["biases"], "weight_decay": 0.0, "warmup_from": recipe.warmup_bias_rate},
    ]
    rate, bf16 = recipe.learning_rate, recipe.precision == "bf16"
    optimisers: dict[str, torch.optim.Optimizer] = {"adamw": torch.optim.AdamW(settings, lr=rate, fused=True)}
    if groups["hidden"]:
        optimisers["muon"] = Muon(groups["hidden"], lr=rate, weight_decay=recipe.weight_decay, bf16=bf16)
    return optimisers


def warmup_steps(recipe: Recipe, total: int) -> int:
    return min(recipe.warmup_steps, int(MAX_WARMUP_SHARE * total))


def learning_rate(recipe: Recipe, step: int, total: int, warmup_from: float) -> float:
    """The rate of step 0..total-1."""
    rate, warmup = recipe.learning_rate, warmup_steps(recipe, total)
    if step < warmup:
        return warmup_from + (rate - warmup_from) * (step + 1) / warmup
    if recipe.schedule == "cosine":
        return rate * (1 + math.cos(math.pi * (step - warmup) / (total - warmup))) / 2
    return rate


class WeightAverage:
    """An exponential moving average of a model's weights and batch-norm statistics, kept in `model`."""

    def __init__(self, source: nn.Module, recipe: Recipe, total: int) -> None:
        self.model = copy.deepcopy(source).eval().requires_grad_(False)
        self.memory_steps = min(MAX_EMA_STEPS, max(1.0, recipe.ema_share * total))
        self._averages, self._sources = _float_tensors(self.model), _float_tensors(source)

    def decay(self, updates: int) -> float:
        return (1 - 1 / self.memory_steps) * (1 - math.exp(-5 * updates / self.memory_steps))

    @torch.no_grad()
    def update(self, updates: int) -> None:
        torch._foreach_lerp_(self._averages, self._sources, 1 - self.decay(updates))


def _float_tensors(model: nn.Module) -> list[Tensor]:
    # Unlike a state dict, these iterators give a shared tensor once.
    return [tensor for tensor in (*model.parameters(), *model.buffers()) if tensor.is_floating_point()]
