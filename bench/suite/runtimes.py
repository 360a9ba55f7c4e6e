"""The ways to run a trained model, by name, and which of them a machine has."""

import importlib.metadata
import importlib.util
from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from bench.errors import InputError, suggest
from bench.suite.choices import split_names
from bench.suite.settings import Recipe


class Engine(NamedTuple):
    precisions: dict[str, tuple[str, ...]]  # by device, fastest first
    packages: tuple[str, ...] = ()


ENGINES = {
    "eager": Engine({"cpu": ("fp32",), "cuda": ("fp32",)}),
    "fused": Engine({"cpu": ("bf16", "fp32"), "cuda": ("bf16", "fp16", "fp32")}),
    "cuda-graphs": Engine({"cuda": ("bf16", "fp16", "fp32")}),
    "onnxruntime": Engine({"cpu": ("fp32",)}, ("onnx", "onnxscript", "onnxruntime")),
    "openvino": Engine({"cpu": ("bf16", "fp32")}, ("openvino",)),
}
DEVICE_NAMES = {"cpu": "a CPU", "cuda": "a GPU"}


class Processor(Protocol):
    @property
    def device(self) -> str: ...

    @property
    def has_bf16(self) -> bool: ...


class Runtime(NamedTuple):
    engine: str
    precision: str

    def __str__(self) -> str:
        return f"{self.engine}-{self.precision}"

    @property
    def versions(self) -> dict[str, str]:
        """Of its engine, where that is not torch."""
        installed = importlib.metadata.distributions(name=self.engine) if ENGINES[self.engine].packages else ()
        return {package.name: package.version for package in installed}


PLAIN = Runtime("eager", "fp32")  # the papers' protocol, and the one of every table's own columns
NAMED = {
    str(runtime): runtime
    for name, engine in ENGINES.items()
    for runtime in (Runtime(name, each) for precisions in engine.precisions.values() for each in precisions)
}


def _known(name: str) -> str:
    if (plain := name.strip().lower()) not in (*ENGINES, *NAMED):
        raise InputError(f"there is no runtime '{name}'. {suggest(name, [*ENGINES, *NAMED])}")
    return plain


def runtime_names(given: str | Collection[str]) -> tuple[str, ...]:
    """Apart or joined by commas."""
    return tuple(map(_known, split_names(given)))


def find_runtime(name: str, machine: Processor) -> Runtime:
    """An engine's bare name means its fastest precision on `machine`."""
    name = _known(name)
    engine = NAMED[name].engine if name in NAMED else name
    if machine.device not in ENGINES[engine].precisions:
        (other,) = ENGINES[engine].precisions
        raise InputError(f"{name} runs on {DEVICE_NAMES[other]} alone. Leave it out, or give --device {other}.")
    precisions = [each for each in ENGINES[engine].precisions[machine.device] if each != "bf16" or machine.has_bf16]
    runtime = NAMED.get(name, Runtime(engine, precisions[0]))
    if runtime.precision not in precisions:
        raise InputError(f"this machine has no {name}. Choose {engine}, which here is {engine}-{precisions[0]}.")
    require(engine, *ENGINES[engine].packages)
    return runtime


def find_runtimes(names: Iterable[str], machine: Processor) -> list[Runtime]:
    return list(dict.fromkeys(find_runtime(name, machine) for name in names))


def require(purpose: str, *packages: str) -> None:
    if not all(map(importlib.util.find_spec, packages)):
        raise InputError(f"{purpose} needs an extra. Install it with: pip install {' '.join(packages)}")


def usual_runtime(device: str, precision: str) -> Runtime:
    """The fastest that needs no extra, and has passed its checks on that kind of device."""
    return Runtime("fused", precision) if device == "cpu" else PLAIN


def training_runtime(device: str, recipe: Recipe) -> Runtime:
    """For mining, and for choosing among epochs. The recipe's precision is decided."""
    if recipe.execution == "graphs":
        return Runtime("fused", recipe.precision)
    return PLAIN if recipe.execution == "plain" else usual_runtime(device, recipe.precision)
