"""The arithmetic that a network runs under."""

import contextlib
from collections.abc import Iterator

import torch

from uavdet.kernels.switch import tuned

HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}


@contextlib.contextmanager
def computing(device: torch.device, precision: str, *, is_tuned: bool) -> Iterator[None]:
    # A cached cast would be missing from a trace or a recording.
    half = torch.autocast(device.type, HALVES.get(precision), enabled=precision in HALVES, cache_enabled=False)
    with half, tuned(is_tuned):
        yield
