"""Files of published figures, and which of their rows stands beside which of a suite's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from bench.errors import InputError, at, suggest
from bench.files import read_yaml
from bench.store.definitions import Claim, Definition
from bench.suite.catalogue import HERE
from bench.suite.models import resolve_model
from bench.suite.rows import AnyRow, Defaults, Row
from bench.suite.schema import Citation
from bench.suite.settings import Count, Recipe, Strict

# Figures stay text, since their last digit says how closely they can be matched.
Printed = Annotated[list[str], BeforeValidator(lambda given: str(given).split())]
NUMBER = r"([0-9]+|[0-9]{1,3}(,[0-9]{3})+)(\.[0-9]+)?"


class PaperDataset(Strict):
    """A dataset is taken for the paper's if it has these counts."""

    title: str
    images: Annotated[list[Count], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]
    classes: Count = 1
    note: str = ""


class PaperModel(Strict):
    base: str
    slots: dict[str, Any] = {}
    columns: dict[str, Definition] = {}  # where its figures were not taken as the other rows'
    note: str = ""


class PaperTable(Strict):
    columns: Annotated[list[str], Field(min_length=1)]
    rows: dict[str, dict[str, Printed]]  # by dataset, then model
    note: str = ""


class Paper(Strict):
    title: str
    hardware: str | None = None  # that its FPS is from
    recipe: dict[str, Any]  # the fields that it states
    datasets: dict[str, PaperDataset]
    columns: dict[str, Definition]
    models: dict[str, PaperModel]
    tables: dict[str, PaperTable]
    claims: list[Claim] = []

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        def known(place: str, names: Any, choices: Mapping[str, Any]) -> None:
            for name in (name for name in names if name not in choices):
                raise ValueError(f"{place}: '{name}' is not defined. {suggest(name, choices)}")

        known("recipe", self.recipe, Recipe.model_fields)
        for name, model in self.models.items():
            known(f"models.{name}.columns", model.columns, self.columns)
        for number, table in self.tables.items():
            known(f"tables.{number}.columns", table.columns, self.columns)
            known(f"tables.{number}.rows", table.rows, self.datasets)
            for dataset, rows in table.rows.items():
                known(f"tables.{number}.rows.{dataset}", rows, self.models)
                for name, figures in rows.items():
                    if len(figures) != len(table.columns) or not all(re.fullmatch(NUMBER, text) for text in figures):
                        raise ValueError(
                            f"tables.{number}.rows.{dataset}.{name}: needs {len(table.columns)} numbers such as 92.0 "
                            "or 19,974,480, with spaces between them."
                        )
        for index, claim in enumerate(self.claims):
            known(f"claims[{index}].table", [claim.table], self.tables)
            datasets = self.tables[claim.table].rows
            if claim.dataset is None and len(datasets) > 1:
                raise ValueError(f"claims[{index}]: needs a `dataset`, one of {', '.join(datasets)}.")
            known(f"claims[{index}].dataset", filter(None, [claim.dataset]), datasets)
            rows = datasets[claim.dataset or next(iter(datasets))]
            known(f"claims[{index}]", filter(None, [claim.model, claim.against]), rows)
        return self


@dataclass(frozen=True, kw_only=True)
class PublishedRow:
    name: str
    dataset_name: str
    dataset: PaperDataset
    figures: Mapping[str, tuple[str, Definition]]  # by column: as printed, and how it was taken
    note: str


@dataclass(frozen=True, kw_only=True)
class PublishedTable:
    paper: Paper
    number: str
    rows: Sequence[PublishedRow | None]  # one for each row of the suite's table


def builtin_papers() -> dict[str, Path]:
    return {path.stem: path for path in sorted((HERE / "papers").glob("*.yaml"))}


def published_table(citation: Citation, rows: Sequence[AnyRow], defaults: Defaults) -> PublishedTable:
    """Rows are matched by their resolved model, so a changed model has no published figure. Where the paper's table
    spans datasets, the suite's must have the same names."""
    file = builtin_papers().get(citation.paper, defaults.folder / Path(citation.paper).expanduser())
    if not file.is_file():
        advice = suggest(citation.paper, builtin_papers())
        raise InputError(f"'{citation.paper}' is neither a file nor a built-in paper. {advice}")
    content = read_yaml(file)
    with at(file):
        paper = Paper.model_validate(content)
        if citation.table not in paper.tables:
            raise InputError(f"has no table '{citation.table}'. Choose from: {', '.join(paper.tables)}.")
        matched = [_beside(row, paper, paper.tables[citation.table], defaults) for row in rows]
    if not any(matched):
        contents = "; ".join(
            f"on {data}: {', '.join(names)}" for data, names in paper.tables[citation.table].rows.items()
        )
        raise InputError(f"Table {citation.table} of {paper.title} has none of this table's rows. It has {contents}.")
    return PublishedTable(paper=paper, number=citation.table, rows=matched)


def _beside(row: AnyRow, paper: Paper, table: PaperTable, defaults: Defaults) -> PublishedRow | None:
    if row.test_on or not isinstance(row, Row):
        return None
    data = row.data or defaults.datasets[0]
    for dataset, rows in table.rows.items():
        for name, printed in rows.items() if len(table.rows) == 1 or dataset == data else ():
            model = paper.models[name]
            if resolve_model(model.base, model.slots, defaults.folder) == row.model:
                definitions = paper.columns | model.columns
                figures = {
                    column: (text, definitions[column]) for column, text in zip(table.columns, printed, strict=True)
                }
                for width, height in (definition.size for _, definition in figures.values()):
                    row.model.check_input_size(width, height)
                counted = any(definition.is_count for _, definition in figures.values())
                note = model.note if counted else ""
                return PublishedRow(
                    name=name, dataset_name=dataset, dataset=paper.datasets[dataset], figures=figures, note=note
                )
    return None
