"""Latency of a whole frame, eager and in fp32, with the models taking turns so that drift affects them alike."""

import functools
import tempfile
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from bench.data import scenes
from bench.data.images import decode
from bench.infer.predictor import Predictor, cut_tiles
from bench.networks import to_input
from bench.store.records import Latency
from bench.suite.settings import Protocol

WARMUP_ROUNDS = {"cpu": 2, "cuda": 20}
MIN_ROUNDS, MAX_ROUNDS = 15, 1000
SECONDS_PER_MODEL = {"cpu": 0.6, "cuda": 4.0}


def measure_latency(
    subjects: Sequence[tuple[Predictor, tuple[int, int]]], device: torch.device, smoke: bool = False
) -> list[Latency]:
    """Time each predictor on a frame of its size: the forward pass alone, and from a JPEG file to merged boxes."""
    with tempfile.TemporaryDirectory() as folder:

        @functools.cache
        def picture(frame: tuple[int, int]) -> Path:
            path, random = Path(folder, "{}x{}.jpg".format(*frame)), np.random.default_rng(0)
            scenes.frame(random, scenes.backdrop(random, 640, 360))[0].resize(frame).save(path, quality=92)
            return path

        @functools.cache
        def inputs(protocol: Protocol, frame: tuple[int, int]) -> torch.Tensor:
            return to_input(cut_tiles(decode(picture(frame)), protocol).to(device))

        def file_to_boxes(predictor: Predictor, frame: tuple[int, int]) -> object:
            return predictor.detect([cut_tiles(decode(picture(frame)), predictor.protocol)], [frame])

        calls: list[Callable[[], object]] = []
        for predictor, frame in subjects:
            calls.append(functools.partial(predictor.forward, inputs(predictor.protocol, frame)))
            calls.append(functools.partial(file_to_boxes, predictor, frame))
        calls.append(_yardstick(device))
        warmup = _milliseconds(calls, 1 if smoke else WARMUP_ROUNDS[device.type], device)
        affordable = int(1000 * SECONDS_PER_MODEL[device.type] * len(subjects) / warmup[-1].sum())
        rounds = 1 if smoke else min(MAX_ROUNDS, max(MIN_ROUNDS, affordable))
        times = np.percentile(_milliseconds(calls, rounds, device), [50, 95], axis=0)
    median, p95 = times[:, :-1].reshape(2, -1, 2)
    return [
        Latency(
            fps=1000 / middle[0],
            forward_ms=middle[0],
            forward_p95_ms=tail[0],
            file_to_boxes_ms=middle[1],
            file_to_boxes_p95_ms=tail[1],
            repeats=rounds,
            yardstick_ms=times[0, -1],
        )
        for middle, tail in zip(median, p95, strict=True)
    ]


def _yardstick(device: torch.device) -> Callable[[], object]:
    """A forward pass that runs none of our code, so that a time can be given as a ratio on any machine."""
    # Small, so that it does not push the models out of the processor's cache.
    layers = [layer for _ in range(12) for layer in (nn.Conv2d(32, 32, 3, padding=1), nn.ReLU())]
    network, images = nn.Sequential(*layers).to(device), torch.ones(1, 32, 64, 64, device=device)
    return torch.inference_mode()(lambda: network(images))


def _milliseconds(calls: Sequence[Callable[[], object]], rounds: int, device: torch.device) -> NDArray[np.float64]:
    """(rounds, calls). Each round has a new order, so that no call always finds the caches as one other left them."""

    def finish(call: Callable[[], object]) -> None:
        call()
        if device.type == "cuda":
            torch.cuda.synchronize(device)

    times, random = np.zeros((rounds, len(calls))), np.random.default_rng(0)
    for row in times:
        for index in random.permutation(len(calls)):
            # timeit holds off the garbage collector, whose pauses are longer than a narrow model's pass.
            row[index] = 1000 * timeit.timeit(functools.partial(finish, calls[index]), number=1)
    return times
