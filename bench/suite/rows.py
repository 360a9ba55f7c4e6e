"""One row of a table: its model, how it is trained, and on what."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from bench.errors import InputError, at, suggest
from bench.suite.catalogue import catalogue, recipes
from bench.suite.models import Model, resolve_model
from bench.suite.parts import describe_changes, local_path
from bench.suite.schema import ImportedSpec, RowSpec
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
class AnyRow:
    name: str
    method: Method
    data: str | None  # None in a suite with one dataset
    test_on: str | None = None  # the dataset that gives the test split, if it is another

    @property
    def identity(self) -> tuple[str, str | None, str | None]:
        return self.name, self.data, self.test_on

    def on_visdrone(self) -> Self:
        """With that dataset's own cap on detections, unless another was asked for."""
        protocol = self.method.protocol.model_copy(update={"max_detections": VISDRONE_CAP})
        return self if self.method.states_cap else replace(self, method=replace(self.method, protocol=protocol))


@dataclass(frozen=True, kw_only=True)
class Row(AnyRow):
    model: Model
    weights: str | None = None  # as written
    factors: tuple[str, ...] = ()  # those that are on


@dataclass(frozen=True, kw_only=True)
class ImportedRow(AnyRow):
    """Of its `method`, only the score floor and the cap apply."""

    files: Mapping[str, Sequence[Path]]  # by split, one for each seed
    first_category: int | None


def named_recipe(name: str) -> Recipe:
    if name not in recipes():
        raise InputError(f"unknown recipe '{name}'. {suggest(name, recipes())}")
    return Recipe(**{field: value for field, value in recipes()[name].items() if field != "summary"})


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """What a suite and its command give every row."""

    recipe: Mapping[str, Any]  # its `base` and the fields to change
    overrides: Mapping[str, Any]
    inference: Mapping[str, Any]
    datasets: Sequence[str]
    folder: Path  # where relative paths start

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
            raise InputError("needs a `base`, the model to start from, or `predictions`, another code base's results.")
        slots = {key: value for key, value in entry.items() if key not in RowSpec.model_fields}
        for key in slots.keys() - catalogue().slots.keys():
            raise InputError(f"unknown slot '{key}'. {suggest(key, [*catalogue().slots, *RowSpec.model_fields])}")
        spec = RowSpec.model_validate({key: value for key, value in entry.items() if key not in slots})
        model, method = resolve_model(spec.base, slots, self.folder), self.method(recipe_fields(entry))
        model.check_input_size(method.recipe.input_size, method.protocol.input_size)
        data, test_on = self._dataset("data", spec.data), spec.test_on and self._dataset("test_on", spec.test_on)
        # A changed model never goes under its base's bare name.
        changes = slots | spec.model_dump(include={"input_size", "weights"}, exclude_none=True)
        default = f"{model.base} ({describe_changes(changes)})" if changes else model.base
        return Row(
            name=" ".join((spec.name or default).split()),
            model=model,
            method=method,
            weights=spec.weights,
            data=data,
            test_on=None if test_on == data else test_on,
        )

    def imported(self, entry: Mapping[str, Any]) -> ImportedRow:
        spec = ImportedSpec.model_validate(entry)
        files = {"test": self._files(spec.predictions)}
        if spec.val_predictions:
            files["val"] = self._files(spec.val_predictions)
            if len(files["val"]) != len(files["test"]):
                raise InputError(
                    f"val_predictions: needs a file for each of the {len(files['test'])} in `predictions`."
                )
        return ImportedRow(
            name=" ".join(spec.name.split()),
            files=files,
            first_category=spec.first_category,
            method=self.method(),
            data=self._dataset("data", spec.data),
        )

    def _dataset(self, field: str, name: str | None) -> str | None:
        if name is not None and name not in self.datasets:
            raise InputError(f"{field}: the suite's `data` names no dataset '{name}'. {suggest(name, self.datasets)}")
        return name or self.datasets[0] if len(self.datasets) > 1 else None

    def _files(self, written: Sequence[str]) -> list[Path]:
        """With the matches of each `*` in order. What is missing is refused when it is read."""
        files = []
        for path in (local_path(self.folder, text) for text in written):
            pattern = glob.escape(str(path.relative_to(path.anchor))).replace("[*]", "*")
            files += sorted(Path(path.anchor).glob(pattern)) or [path]
        return files


def recipe_fields(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a row or a factor sets, with `base` if it names a recipe."""
    written = entry.get("recipe", {})
    fields = dict(written) if isinstance(written, dict) else {"base": written}
    if "input_size" in entry and "input_size" in fields:
        raise InputError("input_size is given twice, beside `recipe` and in it. Keep one.")
    return fields | {field: entry[field] for field in ["input_size"] if field in entry}
