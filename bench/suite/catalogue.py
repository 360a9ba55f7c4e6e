"""The named models, parts, recipes and suites, and the resolving of a model's name into its full config."""

import copy
import functools
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from bench.errors import InputError, suggest
from bench.files import read_yaml
from bench.suite.settings import Strict

HERE = Path(__file__).parent
# Raise a family's number whenever a change of code alters what its models learn or predict. A stored loss curve in
# the tests notices such a change.
NUMERICS_VERSIONS = {"RTDETR": 1}

ModelConfig = dict[str, Any]


class Rough(Strict):
    core_seconds: float
    memory_gb: float
    gpu_step: float
    weights_mb: float


class NamedModel(Strict):
    summary: str
    narrow: bool = False
    rough: Rough


class Part(Strict):
    summary: str
    options: dict[str, bool | int | float] = {}  # noqa: RUF012  (pydantic copies defaults)


class Catalogue(Strict):
    models: dict[str, NamedModel]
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


@functools.cache
def _base(model: str) -> ModelConfig:
    from mmengine.config import Config

    return Config.fromfile(config_path(model), import_custom_modules=False).model.to_dict()


def resolve_model(base: str, slots: Mapping[str, Any] | None = None) -> ModelConfig:
    """The config of `base` with `slots` replaced and every option spelt out, so that equal models are equal dicts."""
    config = copy.deepcopy(_base(base))
    own = {slot: config[slot] for slot in catalogue().slots if slot in config}
    for slot in slots or ():
        if slot not in own:
            raise InputError(f"unknown slot '{slot}'. {suggest(slot, own)} `bench list` shows the slots of {base}.")
    return config | {slot: _resolve_part(slot, value) for slot, value in (own | dict(slots or {})).items()}


def _resolve_part(slot: str, value: Any) -> dict[str, Any]:
    parts = catalogue().slots[slot]
    options = dict(value) if isinstance(value, dict) else {"type": value}
    if "type" not in options:
        raise InputError(f"{slot}: needs a `type` beside its options. Choose from: {', '.join(parts)}.")
    name = str(options.pop("type"))
    if name not in parts:
        raise InputError(f"{slot}: unknown part '{name}'. {suggest(name, parts)}")
    defaults = parts[name].options
    for option, given in options.items():
        if option not in defaults:
            advice = suggest(option, defaults) if defaults else "It has none."
            raise InputError(f"{slot}: {name} has no option '{option}'. {advice}")
        kind = type(defaults[option])
        if type(given) not in ((int, float) if kind is float else (kind,)) or not 0 <= given <= 4096:
            wanted = {bool: "true or false", int: "a whole number from 0 to 4096", float: "a number from 0 to 4096"}
            raise InputError(f"{slot}: {option} must be {wanted[kind]}, not {given!r}.")
        if given == 0 and kind is not bool and option != "topk":
            raise InputError(f"{slot}: {option} must be above 0.")
        if option == "kernel" and given % 2 == 0:
            raise InputError(f"{slot}: kernel must be odd, not {given}.")
        options[option] = kind(given)
    return {"type": name} | defaults | options
