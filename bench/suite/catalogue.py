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
NUMERICS_VERSIONS = {
    "RTDETR": 1,
    "YOLO": 1,
    "YOLOv7": 1,
    "FasterRCNN": 1,
    "SingleStageDetector": 1,
    "DeformableDETR": 1,
    "DINO": 1,
}
MAX_OPTION = 4096

ModelConfig = dict[str, Any]


class Rough(Strict):
    core_seconds: float
    memory_gb: float
    gpu_step: float
    weights_mb: float


class NamedModel(Strict):
    summary: str
    narrow: bool = False
    stock: bool = False  # MMDetection's own, which has no slots
    min_input: int = 64
    rough: Rough


class Part(Strict):
    summary: str
    options: dict[str, bool | int | float] = {}
    from_zero: dict[str, int] = {}  # the options that may be 0, each with its largest value
    implied: bool = False  # a resolved model leaves it out, so that a new slot changes no model's key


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


def slots_of(base: str) -> list[str]:
    config = _base(base)
    return [] if catalogue().models[base].stock else [slot for slot in catalogue().slots if slot in config]


def resolve_model(base: str, slots: Mapping[str, Any] | None = None) -> ModelConfig:
    """The config of `base` with `slots` replaced and every option spelt out, so that equal models are equal dicts."""
    config, own = copy.deepcopy(_base(base)), slots_of(base)
    for slot in slots or ():
        if slot not in catalogue().slots:
            raise InputError(f"unknown slot '{slot}'. {suggest(slot, catalogue().slots)}")
        if slot not in own:
            raise InputError(f"{base} has no slot '{slot}'. Its slots: {', '.join(own) or 'none'}.")
    for slot in own:
        config[slot] = _resolve_part(slot, (slots or {}).get(slot, config[slot]))
        if catalogue().slots[slot][config[slot]["type"]].implied:
            del config[slot]
    return config


def with_classes(model: Mapping[str, Any], classes: int) -> ModelConfig:
    """`model` for this many classes. MMDetection's own detectors keep the number in their heads."""
    nested = {name: with_classes(value, classes) for name, value in model.items() if isinstance(value, dict)}
    return {name: classes if name == "num_classes" else nested.get(name, value) for name, value in model.items()}


def check_input_size(base: str, *sides: int) -> None:
    named = catalogue().models[base]
    for side in sides:
        if side < named.min_input:
            raise InputError(f"{base} needs an input of at least {named.min_input} px, not {side}.")
        if side % 32 and not named.stock:
            raise InputError(f"the input of {base} must be a multiple of 32 px, not {side}.")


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
        kind, most = type(defaults[option]), parts[name].from_zero.get(option, MAX_OPTION)
        if type(given) not in ((int, float) if kind is float else (kind,)) or not 0 <= given <= most:
            wanted = {
                bool: "true or false",
                int: f"a whole number from 0 to {most}",
                float: f"a number from 0 to {most}",
            }
            raise InputError(f"{slot}: {option} must be {wanted[kind]}, not {given!r}.")
        if given == 0 and kind is not bool and option not in parts[name].from_zero:
            raise InputError(f"{slot}: {option} must be above 0.")
        if option == "kernel" and given % 2 == 0:
            raise InputError(f"{slot}: kernel must be odd, not {given}.")
        options[option] = kind(given)
    return {"type": name} | defaults | options
