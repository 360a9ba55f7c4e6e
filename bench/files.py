"""Reading users' files with errors that name them, and writing ours whole or not at all."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from bench.errors import InputError


@contextlib.contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn a failure to open or parse `path` into an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read as {kind}: {error.strerror or error}.") from None
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, SyntaxError, RecursionError, yaml.YAMLError) as error:
        raise InputError(f"{path}: is not valid {kind}: {' '.join(str(error).split())}") from None


def read_text(path: Path) -> str:
    with reading(path, "text"):
        return path.read_text(encoding="utf-8-sig")


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(path.read_bytes())


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML lets a repeated key replace the first without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise ValueError(f"'{key.value}' is given twice (line {key.start_mark.line + 1}). Keep one.")
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    with reading(path, "YAML"):
        return yaml.load(path.read_bytes(), _UniqueKeyLoader)


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
