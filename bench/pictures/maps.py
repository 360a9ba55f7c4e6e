"""What goes on inside a network, as maps over its input."""

import copy
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.suite.settings import Protocol
from uavdet.efpnet.dysample import DySample
from uavdet.network import Network


def hires_cam(network: Network, image: Tensor, protocol: Protocol, threshold: float) -> Tensor:
    """(1, 3, H, W) -> (H, W): HiResCAM (Draelos and Carin, 2020) of the maps that the head reads, summed over them.

    It explains the summed scores of the detections at or above `threshold`, or the best score if there is none.
    """
    with torch.no_grad():
        maps = [level.clone() for level in network.features(image)]
    head = copy.copy(network)  # which is handed its maps, so that the gradient stops at them
    head.features = lambda images: [level.requires_grad_() for level in maps]  # type: ignore[method-assign]
    with torch.enable_grad():
        scores = head.scores(image, protocol.score_floor, protocol.max_detections)[0]
        explained = scores[scores >= min(threshold, float(scores.detach().max()))].sum()
        gradients = torch.autograd.grad(explained, maps, allow_unused=True)
    heat = image.new_zeros(1, 1, *image.shape[2:])
    for level, gradient in zip(maps, gradients, strict=True):
        if gradient is not None:
            heat += F.interpolate((gradient * level.detach()).sum(1, keepdim=True), image.shape[2:], mode="bilinear")
    return heat[0, 0].relu()


class Upsampled(NamedTuple):
    """Each is the length of the feature vector at every place."""

    source: Tensor
    bilinear: dict[int, Tensor]  # by factor
    learned: dict[int, Tensor]
    difference: Tensor  # between the two at 2x


def last_dysample(network: nn.Module) -> DySample | None:
    return next((module for module in reversed(list(network.modules())) if isinstance(module, DySample)), None)


@torch.no_grad()
def upsampled(network: Network, upsampler: DySample, image: Tensor) -> Upsampled:
    """What `upsampler` is given for `image`, enlarged both ways. For 4x, each is applied twice."""
    given: list[Tensor] = []

    def keep(module: nn.Module, inputs: tuple[Any, ...]) -> None:
        given.append(inputs[0])

    with upsampler.register_forward_pre_hook(keep):
        network.features(image)
    ways = (nn.Upsample(scale_factor=2, mode="bilinear"), upsampler)
    bilinear, learned = ({2: way(given[0]), 4: way(way(given[0]))} for way in ways)
    difference = (learned[2] - bilinear[2])[0].norm(dim=0)
    bilinear, learned = ({factor: x[0].norm(dim=0) for factor, x in way.items()} for way in (bilinear, learned))
    return Upsampled(given[0][0].norm(dim=0), bilinear, learned, difference)
