"""From a batch to clipped gradients: the part of a step that has fixed shapes."""

from collections.abc import Callable

import torch
from torch import Tensor

from bench.precision import computing
from bench.suite.settings import Recipe
from bench.train.augment import augment
from bench.train.batches import Batch
from uavdet.boxes import Targets
from uavdet.network import Network


def columns(batch: Batch) -> list[Tensor]:
    return [*batch[:4], *batch.targets]


def gradient_step(network: Network, recipe: Recipe) -> Callable[..., Tensor]:
    """A function of a batch's `columns` that sets each weight's `grad`, and returns the loss.

    The optimisers stay outside it. Their rate changes, and a GPU is still in the backward pass while they are queued.
    """
    weights = list(network.parameters())

    def step(pixels: Tensor, warp: Tensor, flip: Tensor, colour: Tensor, *truth: Tensor) -> Tensor:
        for weight in weights:
            weight.grad = None
        batch = Batch(pixels, warp, flip, colour, Targets(*truth))
        images = augment(batch, recipe)
        with computing(images.device, recipe.precision, is_tuned=recipe.execution != "plain"):
            loss = torch.stack(list(network.loss(images, batch.targets).values())).sum()
        if _is_safe_to_go_back(loss):
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, recipe.clip_norm, foreach=True)
        return loss.detach()

    return step


def _is_safe_to_go_back(loss: Tensor) -> bool:
    """On a CPU, the backward pass of `grid_sample` crashes on NaN."""
    return not loss.is_cpu or bool(loss.isfinite())
