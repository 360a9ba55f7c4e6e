"""Cost and speed of named models, outside any suite. They go through a worker, to be measured as a suite's are."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from bench.errors import RunError, at
from bench.execute.jobs import Count, Timing
from bench.execute.machine import Machine, find_machine
from bench.execute.pool import Pool
from bench.execute.worker import Task
from bench.store.records import Cost, Latency
from bench.suite.catalogue import ModelConfig, check_input_size, resolve_model, with_classes
from bench.suite.settings import Protocol


def cost_of(model: str, classes: int, size: int, fused: bool = True) -> Cost:
    count = Count(name=model, model=_resolved(model, classes, size), size=(size, size), fused=fused)
    return _call(find_machine("cpu"), "count", count)


def speed_of(models: Sequence[str], classes: int, size: int, machine: Machine) -> list[Latency]:
    configs = [_resolved(model, classes, size) for model in models]
    protocol, hardware = Protocol(input_size=size), machine.whole.hardware
    timings = [Timing(model=config, protocol=protocol, frame=(size, size), hardware=hardware) for config in configs]
    return _call(machine, "clock", timings)


def _resolved(model: str, classes: int, size: int) -> ModelConfig:
    config = with_classes(resolve_model(model), classes)
    with at("--size"):
        check_input_size(model, Protocol(input_size=size).input_size)
    return config


def _call(machine: Machine, function: Literal["count", "clock"], argument: object) -> Any:
    with tempfile.TemporaryDirectory() as folder, Pool([machine.whole]) as pool:
        *_, (_, last) = pool.run([Task(function, function, (argument,), Path(folder) / "log")])
    if last.kind != "done":
        raise RunError(last.value)
    return last.value
