"""A baseline file: the figures that a suite is held to."""

from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import Field

from bench.errors import InputError, at
from bench.files import read_json, read_yaml, write_text
from bench.suite.settings import Strict

FORMAT = 1
Name = Literal["params", "gflops", "ap50", "ap", "loss", "time_ratio"]
Margined = Literal["ap50", "ap", "loss", "time_ratio"]
STAGES: dict[Name, str] = {
    "params": "cost",
    "gflops": "cost",
    "ap50": "score",
    "ap": "score",
    "loss": "score",
    "time_ratio": "speed",
}
Margin = Annotated[float, Field(ge=0)]


class Figure(Strict):
    value: int | float
    margin: Margin = 0


class Entry(Strict):
    table: str
    row: str
    settings: dict[str, dict[str, str]] = {}  # for each stage, digests of what its figures rest on
    timed_on: str | None = None
    figures: dict[Name, Figure]


class Baseline(Strict):
    format: int = FORMAT
    margins: dict[Margined, Margin] = {}  # the user's own, for every row, which an update keeps
    rows: list[Entry] = []

    @classmethod
    def read(cls, path: Path) -> Self:
        content = read_yaml(path) if _is_yaml(path) else read_json(path)
        with at(path):
            if isinstance(content, dict) and content.get("format", FORMAT) not in (FORMAT, str(FORMAT)):
                raise InputError(f"has format {content['format']}, which is not {FORMAT}. Upgrade uav-bench.")
            baseline = cls.model_validate(content)
            if len({(entry.table, entry.row) for entry in baseline.rows}) < len(baseline.rows):
                raise InputError("has a row twice. Keep one.")
        return baseline

    def write(self, path: Path) -> None:
        as_yaml = yaml.safe_dump(self.model_dump(), sort_keys=False, allow_unicode=True)
        write_text(path, as_yaml if _is_yaml(path) else self.model_dump_json(indent=1) + "\n")


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")
