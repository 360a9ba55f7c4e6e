"""A suite file as users write it."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from bench.suite.settings import Count, Strict

MAX_FACTORS = 6
MAX_SEEDS = 100


def _or_just(field: str) -> BeforeValidator:
    """Let a bare value stand for a mapping that holds it under `field`."""
    return BeforeValidator(lambda given: given if isinstance(given, dict) else {field: given})


def _sides(given: Any) -> Any:
    return given.lower().split("x") if isinstance(given, str) else given


Side = Annotated[int, Field(ge=32, le=16384)]
FrameSize = Annotated[tuple[Side, Side], BeforeValidator(_sides)]
Entry = Annotated[dict[str, Any], _or_just("base")]  # a name, or its `base` and what to change


class Scenes(Strict):
    """Generated data: how many frames each split has."""

    train: Count
    val: Count
    test: Count
    seed: Annotated[int, Field(ge=0)] = 0


class Data(Strict):
    """Where the dataset is, and what to assume about it where it is absent."""

    path: str | None = None
    name: str | None = None  # with no path, it is looked for in data/<name>
    source: str | None = None  # where to get it
    frame: FrameSize | None = None
    classes: Count = 1
    generate: Scenes | None = None

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not (self.path or self.name or self.generate):
            raise ValueError("needs the path of the dataset's folder.")
        return self


class Ablation(Strict):
    base: Entry
    factors: Annotated[dict[str, dict[str, Any]], Field(min_length=1, max_length=MAX_FACTORS)]


class TableSpec(Strict):
    models: Annotated[list[Entry], Field(min_length=1)] | None = None
    ablation: Ablation | None = None


class SuiteFile(TableSpec):
    summary: str = ""
    data: Annotated[Data, _or_just("path")]
    frame: FrameSize | None = None
    recipe: Entry = {"base": "efpnet-paper"}  # noqa: RUF012  (pydantic copies defaults)
    inference: dict[str, Any] = {}  # noqa: RUF012
    seeds: Annotated[Count, Field(le=MAX_SEEDS)] = 3
    tables: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]*$")], TableSpec] = {}  # noqa: RUF012
