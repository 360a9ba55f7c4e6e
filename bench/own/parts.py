"""A user's module in a slot: what it is given, and the check of what it returns."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from bench.errors import InputError, suggest
from bench.own.loading import is_own, load, own_line
from bench.own.sources import Sources
from bench.suite.catalogue import catalogue
from uavdet.backbones.library import STRIDES
from uavdet.layers.conv import Fusable
from uavdet.layers.folding import fold_norms
from uavdet.rtdetr.encoder import NeckShape

TRIAL_SIDE = 224
# What published modules call the values that we give.
OTHER_NAMES = {
    **dict.fromkeys(("in_channels", "out_channels", "dim", "c1", "c2"), "channels"),
    "num_heads": "heads",
}

Shape = tuple[int, ...]


def offered(slot: str, *given: Any) -> dict[str, Any]:
    """By name, from what a built-in part's constructor is given."""
    if given and isinstance(shape := given[0], NeckShape):
        given = (list(shape.backbone), shape.hidden, shape.heads)
    return dict(zip(catalogue().contracts[slot].given, given, strict=True))


def shapes(value: Any) -> Any:
    """Of a tensor, or of each in a list. Anything else gives the name of its type."""
    if isinstance(value, list | tuple):
        return [shapes(item) for item in value]
    return tuple(value.shape) if isinstance(value, Tensor) else type(value).__name__


def _scaled(like: Tensor, factor: float) -> Shape:
    return (*like.shape[:2], *(round(side * factor) for side in like.shape[2:]))


WANTED: dict[str, Callable[..., Shape]] = {
    "attention": shapes,
    "context": lambda maps: shapes(maps[0]),
    "gate": lambda shallow, deep: shapes(shallow),
    "upsample": lambda x: _scaled(x, 2),
    "neck": lambda maps, lateral: shapes(lateral),
    "downsample": lambda x: _scaled(x, 0.5),
    "align": lambda fine, deep: shapes(fine),
    "loss": lambda outputs, truth: (3, *outputs.logits.shape[:3]),
}


class OwnPart(Fusable):
    """Checks every result, since a wrong shape may broadcast and give a wrong model without an error."""

    def __init__(self, slot: str, module: nn.Module, name: str, place: str) -> None:
        super().__init__()
        self.slot, self.module, self.name, self.place = slot, module, name, place

    def forward(self, *inputs: Any) -> Any:
        try:
            result = self.module(*inputs)
        except (TypeError, NotImplementedError) as error:
            if own_line(error):
                raise
            raise self._refusal(f"cannot be called as the {self.slot} slot calls it: {error}") from None
        if not (torch.jit.is_tracing() or torch.compiler.is_compiling()):
            self._check(inputs, shapes(result))
        return result

    def _check(self, inputs: Sequence[Any], found: Any) -> None:
        if self.slot == "backbone":
            batch, _, height, width = inputs[0].shape
            levels = found if isinstance(found, list) and len(found) == len(STRIDES) else [()] * len(STRIDES)
            channels = [level[1] if isinstance(level, tuple) and len(level) == 4 else "C" for level in levels]
            wanted: Any = [(batch, c, height // s, width // s) for c, s in zip(channels, STRIDES, strict=True)]
        else:
            wanted = WANTED[self.slot](*inputs)
        if found != wanted:
            given = "" if self.slot == "loss" else f" for {' and '.join(map(str, shapes(inputs)))}"
            raise self._refusal(f"returns {found}{given}, but the {self.slot} slot needs {wanted}".replace("'", ""))

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {self.name} {cause}. `bench list MODEL` gives each slot's contract.")

    def fuse(self) -> None:
        fold_norms(self.module)


def own_part(slot: str, config: Mapping[str, Any], sources: Sources) -> Callable[..., nn.Module]:
    """A constructor that takes what those of the slot's built-in parts take."""
    (module,), name = load(sources), config["class"]
    if not callable(factory := getattr(module, name, None)):
        defined = [key for key, value in vars(module).items() if is_own(value) and callable(value)]
        raise InputError(f"{module.__file__}: has no class '{name}'. {suggest(name, defined) if defined else ''}")

    def line_of(function: Any) -> str:
        function = inspect.unwrap(function)
        code = function.__code__ if is_own(function) and inspect.isfunction(function) else None
        return f"{code.co_filename}:{code.co_firstlineno}" if code else str(module.__file__)

    def build(*given: Any) -> nn.Module:
        values = offered(slot, *given)
        place = line_of(inspect.getattr_static(factory, "__init__") if isinstance(factory, type) else factory)
        made = factory(**_arguments(factory, values, config["options"], f"{place}: {name}"))
        if not isinstance(made, nn.Module):
            raise InputError(f"{place}: {name} gives a {type(made).__name__}. It must be a torch.nn.Module.")
        part = OwnPart(slot, made, name, line_of(type(made).forward) if is_own(type(made).forward) else place)
        if slot == "backbone":
            with torch.no_grad():
                vars(part)["channels"] = [x.shape[1] for x in part.eval()(torch.zeros(1, 3, TRIAL_SIDE, TRIAL_SIDE))]
        elif slot == "neck":
            vars(part)["lateral_channels"] = values["channels"]
        return part.train()

    return build


def _arguments(
    factory: Callable[..., Any], values: Mapping[str, Any], options: Mapping[str, Any], who: str
) -> dict[str, Any]:
    """Each parameter gets the suite's option or our value of its name. The first gets our first, whatever its name."""
    parameters = list(inspect.signature(factory, annotation_format=Format.STRING).parameters.values())
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    names, arguments = [each.name for each in named], dict(options)
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters)
    for option in (option for option in options if option not in names and not takes_any):
        raise InputError(f"{who} has no option '{option}'. {suggest(option, names) if names else 'It has none.'}")
    for parameter in (each for each in named if each.name not in options):
        ours = parameter.name if parameter.name in values else OTHER_NAMES.get(parameter.name, "")
        required = parameter.default is parameter.empty
        if ours in values:
            arguments[parameter.name] = values[ours]
        elif required and values and parameter is named[0]:
            arguments[parameter.name] = next(iter(values.values()))
        elif required:
            raise InputError(
                f"{who} needs '{parameter.name}', and this slot gives {', '.join(values) or 'nothing'}. "
                f"Give it a default, or a value in the suite: {{type: FILE.py:CLASS, {parameter.name}: VALUE}}."
            )
    return arguments
