"""Work on models outside any suite. It goes through a worker, to be measured as a suite's is."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from bench.errors import InputError, RunError, at
from bench.execute.jobs import Count, Rehearsal, Timing
from bench.execute.machine import Machine, find_machine
from bench.execute.pool import Pool
from bench.execute.tasks import Function, Task
from bench.store.records import Cost, Timed
from bench.suite.models import Model, resolve_model, with_classes
from bench.suite.runtimes import PLAIN, find_runtimes, runtime_names
from bench.suite.settings import Protocol

Written = str | Mapping[str, Any]  # a name, a config file, or a row as a suite has it


def cost_of(written: Written, classes: int, size: int, fused: bool = True) -> Cost:
    model = resolved(written, classes, size)
    count = Count(name=model.base, model=model, size=(size, size), fused=fused)
    return _call(find_machine("cpu"), [model], size, "count", count)


def speed_of(
    written: Sequence[Written], classes: int, size: int, machine: Machine, runtimes: str | Collection[str] = ()
) -> list[Timed]:
    """Each model on each runtime, model by model."""
    with at("--runtime"):
        found = find_runtimes(runtime_names(runtimes), machine) or [PLAIN]
    models = [resolved(each, classes, size) for each in written]
    protocol, hardware = Protocol(input_size=size), machine.whole.hardware
    timings = [
        Timing(model=model, protocol=protocol, runtime=runtime, frame=(size, size), hardware=hardware)
        for model in models
        for runtime in found
    ]
    return _call(machine, models, size, "clock", timings, "precise")


def slots_of(written: Written, size: int) -> dict[str, Any]:
    """What `bench list MODEL --json` prints."""
    model = resolved(written, 1, size)
    return _call(find_machine("cpu"), [model], size, "survey", (model, size))


def resolved(written: Written, classes: int, size: int) -> Model:
    if isinstance(written, str):
        try:
            written = yaml.safe_load(written) if written.lstrip().startswith("{") else {"base": written}
        except yaml.YAMLError:
            written = {}
    if not isinstance(written, Mapping) or "base" not in written:
        raise InputError("A changed model is written as a suite's row is: '{base: efpnet, upsample: mine.py:Up}'.")
    slots = {slot: part for slot, part in written.items() if slot not in ("base", "name")}
    model = with_classes(resolve_model(str(written["base"]), slots), classes)
    with at("--size"):
        model.check_input_size(Protocol(input_size=size).input_size)
    return model


def _call(machine: Machine, models: Sequence[Model], size: int, function: Function, *arguments: object) -> Any:
    trials = [Rehearsal(name=m.base, model=m, protocol=Protocol(input_size=size)) for m in models if m.is_foreign]
    calls: list[tuple[Function, tuple[object, ...]]] = [
        *(("rehearse", (trial,)) for trial in trials),
        (function, arguments),
    ]
    with tempfile.TemporaryDirectory() as folder, Pool([machine.whole]) as pool:
        for name, given in calls:
            *_, (_, last) = pool.run([Task(name, name, given, Path(folder) / "log")])
            if last.kind != "done":
                raise (InputError if last.kind == "refused" else RunError)(last.value)
    return last.value
