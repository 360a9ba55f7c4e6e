"""Cost and speed of named models, outside any suite. They go through a worker, to be measured as a suite's are."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from bench.errors import RunError
from bench.execute.jobs import Probe
from bench.execute.machine import Machine, find_machine
from bench.execute.pool import Pool
from bench.execute.worker import Task
from bench.store.records import Cost, Latency
from bench.suite.catalogue import resolve_model
from bench.suite.expand import at
from bench.suite.settings import Protocol


def cost_of(model: str, classes: int, size: int) -> Cost:
    machine = find_machine("cpu")
    return _call(machine, "count", _probe(model, classes, size, machine))


def speed_of(models: Sequence[str], classes: int, size: int, machine: Machine) -> list[Latency]:
    return _call(machine, "clock", [_probe(model, classes, size, machine) for model in models])


def _probe(model: str, classes: int, size: int, machine: Machine) -> Probe:
    with at("--size"):
        protocol = Protocol(input_size=size)
    config = resolve_model(model) | {"num_classes": classes}
    return Probe(name=model, model=config, protocol=protocol, frame=(size, size), hardware=machine.whole.hardware)


def _call(machine: Machine, function: Literal["count", "clock"], argument: object) -> Any:
    with tempfile.TemporaryDirectory() as folder, Pool([machine.whole]) as pool:
        *_, (_, last) = pool.run([Task(function, function, (argument,), Path(folder) / "log")])
    if last.kind != "done":
        raise RunError(last.value)
    return last.value
