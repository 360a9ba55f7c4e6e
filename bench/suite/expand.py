"""A suite's name or file -> its tables of resolved models, its recipe and its protocol."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bench.errors import InputError, describe, suggest
from bench.files import read_yaml
from bench.suite.catalogue import ModelConfig, builtin_suites, recipes, resolve_model
from bench.suite.schema import MAX_SEEDS, Ablation, Data, SuiteFile, TableSpec
from bench.suite.settings import Protocol, Recipe


@dataclass(frozen=True)
class Row:
    name: str
    base: str
    model: ModelConfig
    factors: tuple[str, ...] = ()  # those that are on


@dataclass(frozen=True)
class Table:
    name: str
    rows: tuple[Row, ...]
    factors: Mapping[str, str]  # each factor's name and what it changes; empty for a comparison


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    file: Path
    data: Data
    frame: tuple[int, int] | None
    recipe_name: str
    named_recipe: Recipe  # before the suite's and the command's changes
    recipe: Recipe
    protocol: Protocol
    seeds: int
    tables: tuple[Table, ...]


@contextlib.contextmanager
def at(place: object) -> Iterator[None]:
    """Put `place` in front of any complaint about input."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{place}: {describe(error)}") from None
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def suite_name(suite: str | Path) -> str:
    """What a suite's lock file and report folder are called."""
    path = Path(suite)
    return path.stem if path.suffix.lower() in (".yaml", ".yml") else path.name


def parse_overrides(assignments: Iterable[str]) -> dict[str, str | None]:
    """`field=value` texts as a mapping. The recipe reads each value as its field's type."""
    overrides = {}
    for assignment in assignments:
        field, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set: '{assignment}' has no value. Write it as in `--set epochs=3`.")
        overrides[field] = None if value.lower() in ("null", "none") else value
    return overrides


def load_suite(suite: str | Path, overrides: Mapping[str, Any] | None = None, seeds: int | None = None) -> Suite:
    """`overrides` are recipe fields, as `--set` gives them."""
    file = builtin_suites().get(str(suite), Path(suite).expanduser())
    if not file.is_file():
        raise InputError(f"{suite}: is neither a file nor a built-in suite. {suggest(suite, builtin_suites())}")
    if seeds is not None and not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds: must be from 1 to {MAX_SEEDS}, not {seeds}.")
    content = read_yaml(file)
    with at(file):
        written = SuiteFile.model_validate(content)
        changes = dict(written.recipe)
        recipe_name = str(changes.pop("base", "efpnet-paper"))
        with at("recipe"):
            named = named_recipe(recipe_name)
            recipe = Recipe.model_validate(named.model_dump() | changes)
        tables = tuple(_tables(written))
    with at("--set"):
        recipe = Recipe.model_validate(recipe.model_dump() | dict(overrides or {}))
    with at(f"{file}: inference"):
        protocol = Protocol.model_validate(recipe.protocol.model_dump() | written.inference)
    return Suite(
        name=suite_name(file),
        file=file,
        data=written.data,
        frame=written.frame,
        recipe_name=recipe_name,
        named_recipe=named,
        recipe=recipe,
        protocol=protocol,
        seeds=seeds or written.seeds,
        tables=tables,
    )


def named_recipe(name: str) -> Recipe:
    if name not in recipes():
        raise InputError(f"unknown recipe '{name}'. {suggest(name, recipes())}")
    return Recipe(**{field: value for field, value in recipes()[name].items() if field != "summary"})


def _tables(written: SuiteFile) -> Iterator[Table]:
    specs = {"comparison": TableSpec(models=written.models), "ablation": TableSpec(ablation=written.ablation)}
    specs = {name: spec for name, spec in specs.items() if spec.models or spec.ablation}
    if not specs and not written.tables:
        raise InputError("has no table. Add `models`, `ablation` or `tables`.")
    for name, spec in written.tables.items():
        if name.lower() in map(str.lower, specs):
            raise InputError(f"tables.{name}: another table has that name. Rename it.")
        if bool(spec.models) == bool(spec.ablation):
            raise InputError(f"tables.{name}: needs either `models` or `ablation`.")
        specs[name] = spec
    for name, spec in specs.items():
        prefix = f"tables.{name}." if name in written.tables else ""
        if spec.ablation:
            yield _ablation(name, spec.ablation, f"{prefix}ablation")
            continue
        rows: list[Row] = []
        for index, entry in enumerate(spec.models or ()):
            with at(f"{prefix}models[{index}]"):
                rows.append(_row(entry))
                if any(row.name == rows[-1].name for row in rows[:-1]):
                    raise InputError(f"another row is called '{rows[-1].name}'. Give it a `name` of its own.")
        yield Table(name, tuple(rows), {})


def _row(entry: Mapping[str, Any]) -> Row:
    if "base" not in entry:
        raise InputError("needs a `base`: the model to start from.")
    base, slots = str(entry["base"]), {key: value for key, value in entry.items() if key not in ("base", "name")}
    model = resolve_model(base, slots)
    # A changed model never goes under its base's bare name.
    default = f"{base} ({_summary(slots)})" if slots else base
    return Row(" ".join(str(entry.get("name") or default).split()), base, model)


def _summary(slots: Mapping[str, Any]) -> str:
    def part(value: Any) -> str:
        options = value.items() if isinstance(value, dict) else [("type", value)]
        return " ".join(str(given) if name == "type" else f"{name}={given}" for name, given in options)

    return ", ".join(f"{slot}: {part(value)}" for slot, value in slots.items())


def _ablation(name: str, ablation: Ablation, place: str) -> Table:
    with at(f"{place}.base"):
        base = _row(ablation.base)
    owners: dict[str, str] = {}
    changes = {}
    for factor, slots in ablation.factors.items():
        with at(f"{place}.factors.{factor}"):
            changes[factor] = {slot: part for slot, part in resolve_model(base.base, slots).items() if slot in slots}
            if base.model | changes[factor] == base.model:
                raise InputError(f"changes nothing in {base.name}. Start from a base without it.")
            for slot in slots:
                if owners.setdefault(slot, factor) != factor:
                    raise InputError(f"sets {slot}, and so does {owners[slot]}. Compare alternatives under `models`.")
    rows = []
    for count in range(len(changes) + 1):
        for factors in itertools.combinations(changes, count):
            model = base.model | {slot: part for factor in factors for slot, part in changes[factor].items()}
            rows.append(Row(" + ".join([base.name, *factors]), base.base, model, factors))
    return Table(name, tuple(rows), {factor: _summary(slots) for factor, slots in ablation.factors.items()})
