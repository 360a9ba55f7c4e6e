"""The named models, parts, recipes and suites."""

import functools
from importlib.resources import files
from pathlib import Path
from typing import Any

from bench.errors import InputError, suggest
from bench.files import read_yaml
from bench.suite.settings import Strict

HERE = Path(__file__).parent


class Rough(Strict):
    core_seconds: float
    memory_gb: float
    gpu_step: float
    weights_mb: float


class NamedModel(Strict):
    summary: str
    narrow: bool = False
    stock: bool = False  # MMDetection's own
    min_input: int = 64
    rough: Rough


class Part(Strict):
    summary: str
    options: dict[str, bool | int | float | str] = {}
    from_zero: dict[str, int] = {}  # the options that may be 0, each with its largest value
    implied: bool = False  # a resolved model leaves it out, so that a new slot changes no model's key


class Contract(Strict):
    """What a user's module must do in a slot."""

    given: list[str] = []  # to its constructor
    takes: list[str]
    returns: str


class Catalogue(Strict):
    models: dict[str, NamedModel]
    unknown_model: Rough
    contracts: dict[str, Contract]
    slots: dict[str, dict[str, Part]]


@functools.cache
def catalogue() -> Catalogue:
    return Catalogue(**read_yaml(HERE / "catalogue.yaml"))


@functools.cache
def recipes() -> dict[str, dict[str, Any]]:
    """Each recipe's fields, and its `summary`."""
    return read_yaml(HERE / "recipes.yaml")


def builtin_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted((HERE / "builtin").glob("*.yaml"))}


def config_path(model: str) -> Path:
    """The MMDetection config of a named model."""
    if model not in catalogue().models:
        raise InputError(f"unknown model '{model}'. {suggest(model, catalogue().models)}")
    return Path(str(files("mmdet_configs") / f"{model}.py"))
