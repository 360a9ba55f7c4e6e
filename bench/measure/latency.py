"""Latency of a whole frame, with the models taking turns so that drift affects them alike."""

import functools
import tempfile
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import nn

from bench.data import scenes
from bench.data.images import decode
from bench.infer.predictor import Predictor, cut_tiles
from bench.networks import to_input
from bench.stats.turns import steady_times
from bench.store.records import Timed
from bench.suite.settings import Protocol

WARMUP_ROUNDS = {"cpu": 2, "cuda": 20}
MIN_ROUNDS, MAX_ROUNDS = 15, 1000
SECONDS_PER_MODEL = {"cpu": 0.6, "cuda": 4.0}
# A precise timing goes on until each ratio's interval is within this share of it, or for this long.
WANTED_ERROR, MAX_SECONDS_PER_MODEL = 0.015, 45

Patience = Literal["once", "brief", "precise"]


def measure_latency(
    subjects: Sequence[tuple[Predictor, tuple[int, int]]], device: torch.device, patience: Patience
) -> list[Timed]:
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
        times = _rounds(calls, len(subjects), device, patience)
    steady, tails = steady_times(times), np.percentile(times, 95, axis=0)
    lines = []
    for index, (predictor, _) in enumerate(subjects):
        forward, whole = 2 * index, 2 * index + 1
        (fastest, slowest), ratio = steady.interval(forward), steady.ratio(0, forward)
        timed = Timed(
            runtime=str(predictor.runtime),
            fps=1000 / steady.medians[forward],
            fps_low=1000 / slowest,
            fps_high=1000 / fastest,
            ratio=ratio.value,
            ratio_low=ratio.low,
            ratio_high=ratio.high,
            forward_ms=steady.medians[forward],
            forward_p95_ms=tails[forward],
            file_to_boxes_ms=steady.medians[whole],
            file_to_boxes_p95_ms=tails[whole],
            repeats=len(times),
            yardstick_ms=steady.medians[-1],
        )
        lines.append(timed)
    return lines


def _rounds(
    calls: Sequence[Callable[[], object]], models: int, device: torch.device, patience: Patience
) -> NDArray[np.float64]:
    """(rounds, calls) milliseconds, after the warm-up."""
    take = functools.partial(_milliseconds, calls, device, np.random.default_rng(0))
    one_round = take(1 if patience == "once" else WARMUP_ROUNDS[device.type])[-1].sum() / 1000
    affordable = int(SECONDS_PER_MODEL[device.type] * models / one_round)
    times = take(1 if patience == "once" else min(MAX_ROUNDS, max(MIN_ROUNDS, affordable)))
    while patience == "precise" and len(times) < MAX_ROUNDS and times.sum() < 1000 * MAX_SECONDS_PER_MODEL * models:
        steady = steady_times(times)
        if all(steady.ratio(0, 2 * index).error <= WANTED_ERROR for index in range(models)):
            break
        times = np.concatenate([times, take(len(times) // 3)])
    return times


def _yardstick(device: torch.device) -> Callable[[], object]:
    """A forward pass that runs none of our code, so that a time can be given as a ratio on any machine."""
    # Small, so that it does not push the models out of the processor's cache.
    layers = [layer for _ in range(12) for layer in (nn.Conv2d(32, 32, 3, padding=1), nn.ReLU())]
    network, images = nn.Sequential(*layers).to(device), torch.ones(1, 32, 64, 64, device=device)
    return torch.inference_mode()(lambda: network(images))


def _milliseconds(
    calls: Sequence[Callable[[], object]], device: torch.device, random: Generator, rounds: int
) -> NDArray[np.float64]:
    """(rounds, calls). Each round has a new order, so that no call always finds the caches as one other left them."""

    def finish(call: Callable[[], object]) -> None:
        call()
        if device.type == "cuda":
            torch.cuda.synchronize(device)

    times = np.zeros((rounds, len(calls)))
    for row in times:
        for index in random.permutation(len(calls)):
            # timeit holds off the garbage collector, whose pauses are longer than a narrow model's pass.
            row[index] = 1000 * timeit.timeit(functools.partial(finish, calls[index]), number=1)
    return times
