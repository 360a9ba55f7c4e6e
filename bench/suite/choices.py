"""What a user may decide about how a dataset is read."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, field_validator, model_validator

from bench.errors import InputError, at
from bench.suite.settings import Count, Strict

Fraction = Annotated[float, Field(gt=0, lt=1)]


class Shares(Strict):
    """For the splits that have to be made: the share that each aims for, of the images that it is taken from."""

    val: Fraction = 0.15
    test: Fraction = 0.15
    seed: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _leave_some_to_train_on(self) -> Self:
        if self.val + self.test > 0.9:
            raise ValueError("val and test together take over 0.9 of the images. Lower them.")
        return self


class Choices(Strict):
    classes: dict[str, Annotated[list[str], Field(min_length=1)]] | None = None  # each class, and those it is made of
    video_frames: Count = 2168  # over all the videos; the default is what EFPNet's paper takes from Drone-vs-Bird
    boxes_in: Literal["image", "declared"] | None = None  # whose pixels, where the labels declare another size
    split: Shares = Shares()

    @field_validator("classes", mode="before")
    @classmethod
    def _as_mapping(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = given.split(",")
        if isinstance(given, list):  # of names, or of one-entry mappings
            entries = [entry if isinstance(entry, dict) else {str(entry).strip(): None} for entry in given]
            given = {name: sources for entry in entries for name, sources in entry.items()}
        if given is not None and not (isinstance(given, dict) and given):
            raise ValueError("must list classes, as in `[drone, bird]`, or merge them, as in `{drone: [uav, quad]}`.")
        return given and {
            name: [name] if sources is None else sources if isinstance(sources, list) else [sources]
            for name, sources in given.items()
        }


def parse_choices(assignments: Iterable[str]) -> dict[str, Any]:
    """The `FIELD=VALUE` texts of `--read`. A value is YAML, as in a suite."""
    given = {}
    for assignment in assignments:
        field, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--read: '{assignment}' has no value. Write it as in `--read video_frames=500`.")
        try:
            # Every scalar stays text, so that a class may be called `0` or `no`.
            given[field] = yaml.load(value, yaml.BaseLoader)
        except yaml.YAMLError:
            raise InputError(f"--read: '{value}' is not valid YAML. Write it as in `classes=[drone, bird]`.") from None
    return given


def choices_from(given: Mapping[str, Any] | None) -> Choices:
    with at("--read"):
        return Choices.model_validate(given or {})


def split_names(given: str | Collection[str]) -> list[str]:
    return (given if isinstance(given, str) else ",".join(given)).replace(",", " ").split()
