"""A suite's name or file -> its datasets, and its tables of resolved rows."""

import functools
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.errors import InputError, at, suggest
from bench.files import read_yaml
from bench.suite.catalogue import builtin_suites
from bench.suite.choices import choices_from
from bench.suite.parts import describe_changes
from bench.suite.published import PublishedTable, published_table
from bench.suite.rows import Defaults, ImportedRow, Row, recipe_fields
from bench.suite.runtimes import runtime_names
from bench.suite.schema import MAX_SEEDS, Ablation, Data, SuiteFile, TableSpec
from bench.suite.settings import Verdicts


@dataclass(frozen=True)
class Table:
    name: str
    rows: tuple[Row | ImportedRow, ...]
    factors: Mapping[str, str]  # each factor's name and what it changes; empty for a comparison
    published: PublishedTable | None = None


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    file: Path
    note: str
    datasets: Mapping[str | None, Data]  # by `Row.data`
    frame: tuple[int, int] | None
    runtimes: tuple[str, ...]  # beside the papers' own
    seeds: int
    verdicts: Verdicts
    tables: tuple[Table, ...]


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


def load_suite(
    suite: str | Path,
    overrides: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    read: Mapping[str, Any] | None = None,
    runtimes: str | Collection[str] = (),
) -> Suite:
    """`overrides` are recipe fields, as `--set` gives them, and `read` is those of `--read`, for every dataset."""
    file = builtin_suites().get(str(suite), Path(suite).expanduser())
    if not file.is_file():
        raise InputError(f"{suite}: is neither a file nor a built-in suite. {suggest(suite, builtin_suites())}")
    if seeds is not None and not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds: must be from 1 to {MAX_SEEDS}, not {seeds}.")
    content = read_yaml(file)
    with at(file):
        written = SuiteFile.model_validate(content)
        names = [data.name or "data" for data in written.data]
        defaults = Defaults(
            recipe=written.recipe,
            overrides=overrides or {},
            inference=written.inference,
            datasets=names,
            folder=file.parent,
        )
        defaults.method()  # so that a fault in the suite's recipe is not laid at its first row
        tables = tuple(_tables(written, defaults))
        with at("runtimes"):
            listed = runtime_names(written.runtimes)
    with at("--runtime"):
        listed = runtime_names(runtimes) or listed
    choices = {field: value for field, value in choices_from(read) if field in (read or ())}
    return Suite(
        name=suite_name(file),
        file=file,
        note=" ".join(written.note.split()),
        datasets={data.name if len(names) > 1 else None: data.model_copy(update=choices) for data in written.data},
        frame=written.frame,
        runtimes=listed,
        seeds=seeds or written.seeds,
        verdicts=written.verdicts,
        tables=tables,
    )


def _tables(written: SuiteFile, defaults: Defaults) -> Iterator[Table]:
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
            table = _ablation(name, spec.ablation, defaults, f"{prefix}ablation")
        else:
            table = _comparison(name, spec.models or (), defaults, f"{prefix}models")
        with at(f"{prefix}published"):
            published = published_table(spec.published, table.rows, defaults) if spec.published else None
        yield replace(table, published=published)


def _comparison(name: str, entries: Sequence[Mapping[str, Any]], defaults: Defaults, place: str) -> Table:
    rows: list[Row | ImportedRow] = []
    for index, entry in enumerate(entries):
        with at(f"{place}[{index}]"):
            rows.append(defaults.imported(entry) if "predictions" in entry else defaults.row(entry))
            if any(row.identity == rows[-1].identity for row in rows[:-1]):
                raise InputError(f"another row is called '{rows[-1].name}'. Give it a `name` of its own.")
    return Table(name, tuple(rows), {})


def _ablation(name: str, ablation: Ablation, defaults: Defaults, place: str) -> Table:
    with at(f"{place}.base"):
        base = defaults.row(ablation.base)

    @functools.cache
    def with_factors(*factors: str) -> Row:
        entries = [ablation.base, *(ablation.factors[factor] for factor in factors)]
        entry = {field: value for each in entries for field, value in each.items() if field != "input_size"}
        entry["recipe"] = {field: value for each in entries for field, value in recipe_fields(each).items()}
        return replace(defaults.row(entry), name=" + ".join([base.name, *factors]), factors=factors)

    owners: dict[str, str] = {}
    for factor, changes in ablation.factors.items():
        with at(f"{place}.factors.{factor}"):
            for field in sorted(changes.keys() & {"base", "name", "data", "test_on"}):
                raise InputError(f"{field} cannot be a factor. A factor sets slots, input_size, recipe or weights.")
            row = with_factors(factor)
            if (row.model, row.method.recipe, row.weights) == (base.model, base.method.recipe, base.weights):
                overridden = ", ".join(recipe_fields(changes).keys() & defaults.overrides.keys())
                mend = f"--set overrides its {overridden}." if overridden else "Start from a base without it."
                raise InputError(f"changes nothing in {base.name}. {mend}")
            fields = ["the recipe" if field == "base" else field for field in recipe_fields(changes)]
            for field in (*(field for field in changes if field != "recipe"), *fields):
                if owners.setdefault(field, factor) != factor:
                    raise InputError(f"sets {field}, and so does {owners[field]}. Compare alternatives under `models`.")
    counts, rows = range(len(ablation.factors) + 1), []
    for factors in (factors for count in counts for factors in itertools.combinations(ablation.factors, count)):
        with at(f"{place}: {' + '.join(factors)}"):
            rows.append(with_factors(*factors))
    return Table(name, tuple(rows), {factor: describe_changes(changes) for factor, changes in ablation.factors.items()})
