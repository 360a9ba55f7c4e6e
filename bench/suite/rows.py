"""One row of a table: its model, how it is trained, and on what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from bench.errors import InputError, at, suggest
from bench.suite.catalogue import ModelConfig, catalogue, check_input_size, recipes, resolve_model
from bench.suite.schema import RowSpec
from bench.suite.settings import VISDRONE_CAP, Protocol, Recipe

SAME_FOR_EVERY_ROW = {"score_floor", "max_detections"}


@dataclass(frozen=True, kw_only=True)
class Method:
    """How a row is trained, and how it predicts."""

    recipe_name: str
    recipe: Recipe  # with every change
    protocol: Protocol
    own: bool = False  # the row changes the suite's recipe
    own_fields: frozenset[str] = frozenset()  # that the row itself sets
    states_cap: bool = False  # the suite or the command gives `max_detections`

    @property
    def changes(self) -> dict[str, Any]:
        """The fields that differ from the named recipe's."""
        named = named_recipe(self.recipe_name).model_dump()
        return {field: value for field, value in self.recipe.model_dump().items() if value != named[field]}


@dataclass(frozen=True, kw_only=True)
class Row:
    name: str
    base: str
    slots: Mapping[str, Any]  # as written
    model: ModelConfig
    method: Method
    data: str | None  # None in a suite with one dataset
    test_on: str | None  # the dataset that gives the test split, if it is another
    factors: tuple[str, ...] = ()  # those that are on

    @property
    def identity(self) -> tuple[str, str | None, str | None]:
        return self.name, self.data, self.test_on

    def on_visdrone(self) -> Self:
        """With that dataset's own cap on detections, unless another was asked for."""
        protocol = self.method.protocol.model_copy(update={"max_detections": VISDRONE_CAP})
        return self if self.method.states_cap else replace(self, method=replace(self.method, protocol=protocol))


def named_recipe(name: str) -> Recipe:
    if name not in recipes():
        raise InputError(f"unknown recipe '{name}'. {suggest(name, recipes())}")
    return Recipe(**{field: value for field, value in recipes()[name].items() if field != "summary"})


def describe_slots(slots: Mapping[str, Any]) -> str:
    def part(value: Any) -> str:
        options = value.items() if isinstance(value, dict) else [("type", value)]
        return " ".join(str(given) if name == "type" else f"{name}={given}" for name, given in options)

    return ", ".join(f"{slot}: {part(value)}" for slot, value in slots.items())


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """What a suite and its command give every row."""

    recipe: Mapping[str, Any]  # its `base` and the fields to change
    overrides: Mapping[str, Any]
    inference: Mapping[str, Any]
    datasets: Sequence[str]

    def method(self, own: Mapping[str, Any] | None = None) -> Method:
        """The suite's fields, then a row's `own`, then the command's. A row that names a `base` starts afresh."""
        fields = dict(own) if own and "base" in own else {**self.recipe, **(own or {})}
        name, shared = str(fields.pop("base", "efpnet-paper")), self.method() if own else None
        with at("recipe"):
            for field in sorted(SAME_FOR_EVERY_ROW.intersection(own or ())):
                raise InputError(f"{field} is the same for every row. Set it under the suite's `inference`.")
            limits = shared.recipe.model_dump(include=SAME_FOR_EVERY_ROW) if shared else {}
            recipe = Recipe.model_validate(named_recipe(name).model_dump() | fields | limits)
        with at("--set"):
            recipe = Recipe.model_validate(recipe.model_dump() | dict(self.overrides))
        with at("inference"):
            protocol = Protocol.model_validate(recipe.protocol.model_dump() | dict(self.inference))
        return Method(
            recipe_name=name,
            recipe=recipe,
            protocol=protocol,
            own=bool(shared and shared.recipe != recipe),
            own_fields=frozenset(own or ()).difference(self.overrides),
            states_cap="max_detections" in {*self.recipe, *self.overrides, *self.inference},
        )

    def row(self, entry: Mapping[str, Any]) -> Row:
        if "base" not in entry:
            raise InputError("needs a `base`: the model to start from.")
        slots = {key: value for key, value in entry.items() if key not in RowSpec.model_fields}
        for key in slots.keys() - catalogue().slots.keys():
            raise InputError(f"unknown slot '{key}'. {suggest(key, [*catalogue().slots, *RowSpec.model_fields])}")
        spec = RowSpec.model_validate({key: value for key, value in entry.items() if key not in slots})
        model, method = resolve_model(spec.base, slots), self.method(spec.recipe)
        check_input_size(spec.base, method.recipe.input_size, method.protocol.input_size)
        for field, name in (("data", spec.data), ("test_on", spec.test_on)):
            if name is not None and name not in self.datasets:
                raise InputError(
                    f"{field}: the suite's `data` names no dataset '{name}'. {suggest(name, self.datasets)}"
                )
        data = spec.data or self.datasets[0]
        # A changed model never goes under its base's bare name.
        default = f"{spec.base} ({describe_slots(slots)})" if slots else spec.base
        return Row(
            name=" ".join((spec.name or default).split()),
            base=spec.base,
            slots=slots,
            model=model,
            method=method,
            data=data if len(self.datasets) > 1 else None,
            test_on=None if spec.test_on == data else spec.test_on,
        )
