"""A suite file as users write it."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from bench.suite.choices import Choices
from bench.suite.settings import Count, InputSize, Strict, Verdicts

MAX_FACTORS = 6
MAX_SEEDS = 100
MAX_NOTE = 1000  # characters


def _or_just(field: str) -> BeforeValidator:
    """Let a bare value stand for a mapping that holds it under `field`."""
    return BeforeValidator(lambda given: given if isinstance(given, dict) else {field: given})


def _sides(given: Any) -> Any:
    return given.lower().split("x") if isinstance(given, str) else given


def _or_one(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


Files = Annotated[list[str], Field(min_length=1, max_length=MAX_SEEDS), BeforeValidator(_or_one)]
Side = Annotated[int, Field(ge=32, le=16384)]
FrameSize = Annotated[tuple[Side, Side], BeforeValidator(_sides)]
Entry = Annotated[dict[str, Any], _or_just("base")]  # a name, or its `base` and what to change


class Scenes(Strict):
    """Generated data: how many frames each split has."""

    train: Count
    val: Count
    test: Count
    seed: Annotated[int, Field(ge=0)] = 0


class Data(Choices):
    """Where the dataset is, how to read it, and what to assume about it where it is absent."""

    path: str | None = None
    name: str | None = None  # with no path, it is looked for in data/<name>
    source: str | None = None  # where to get it
    frame: FrameSize | None = None
    class_count: Count = 1  # written as `classes: 10`
    generate: Scenes | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_number_of_classes(cls, given: Any) -> Any:
        if isinstance(given, dict) and str(given.get("classes")).isdecimal():
            return given | {"classes": None, "class_count": given["classes"]}
        return given

    @property
    def assumed_classes(self) -> int:
        return len(self.classes) if self.classes else self.class_count

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not (self.path or self.name or self.generate):
            raise ValueError("needs the path of the dataset's folder.")
        return self


class Ablation(Strict):
    base: Entry
    factors: Annotated[dict[str, dict[str, Any]], Field(min_length=1, max_length=MAX_FACTORS)]


class RowSpec(Strict):
    """The fields of a row that are not slots."""

    base: str
    name: str | None = None
    recipe: Annotated[dict[str, Any], _or_just("base")] = {}
    input_size: InputSize | None = None  # short for that field of `recipe`
    weights: str | None = None  # to start from: a run, or a file
    data: str | None = None
    test_on: str | None = None


class ImportedSpec(Strict):
    """A row of another code base's results."""

    name: str
    predictions: Files  # on the test split, one for each seed
    val_predictions: Files | None = None  # which choose the threshold of P and R
    first_category: int | None = None
    data: str | None = None


class Citation(Strict):
    paper: str  # a built-in one, or a file of published figures
    table: str


class Rows(Strict):
    models: Annotated[list[Entry], Field(min_length=1)] | None = None
    ablation: Ablation | None = None


class TableSpec(Rows):
    published: Citation | None = None


class SuiteFile(Rows):
    summary: str = ""
    note: Annotated[str, Field(max_length=MAX_NOTE)] = ""
    data: Annotated[list[Annotated[Data, _or_just("path")]], Field(min_length=1), BeforeValidator(_or_one)]
    frame: FrameSize | None = None
    recipe: Entry = {"base": "efpnet-paper"}
    inference: dict[str, Any] = {}
    runtimes: Annotated[list[str], BeforeValidator(_or_one)] = []
    seeds: Annotated[Count, Field(le=MAX_SEEDS)] = 3
    verdicts: Verdicts = Verdicts()
    tables: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]*$")], TableSpec] = {}

    @model_validator(mode="after")
    def _datasets_have_names(self) -> Self:
        if len(self.data) > 1 and len({data.name for data in self.data} - {None}) < len(self.data):
            raise ValueError("data: where there are several datasets, each needs a `name` of its own.")
        return self
