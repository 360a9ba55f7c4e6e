"""Reading users' files with errors that name them, and writing ours whole or not at all."""

import contextlib
import csv
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from bench.errors import InputError, LimitError
from bench.limits import MAX_NESTING, MAX_YAML_VALUES, check_size, within

UNPUBLISHED = "# These pictures show the dataset, which may not be yours to publish.\n*\n"  # a .gitignore


@contextlib.contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn a failure to open or parse `path` into an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read as {kind}: {error.strerror or error}.") from None
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise LimitError(f"{path}: is nested too deeply for {kind}. Check that it is the right file.") from None
    except (ValueError, OverflowError, SyntaxError, csv.Error, yaml.YAMLError) as error:
        raise InputError(f"{path}: is not valid {kind}: {' '.join(str(error).split())}") from None


def read_bytes(path: Path, kind: str) -> bytes:
    """`kind` decides the limit on its size."""
    with reading(path, kind):
        check_size(path, kind)
        return path.read_bytes()


def read_text(path: Path, kind: str) -> str:
    with reading(path, "text"):
        return read_bytes(path, kind).decode("utf-8-sig")


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(read_bytes(path, "JSON"))


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML lets a repeated key replace the first without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        firsts: dict[str, yaml.Node] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and firsts.setdefault(key.value, key) is not key:
                raise ValueError(f"'{key.value}' is given twice (line {key.start_mark.line + 1}). Keep one.")
        return super().construct_mapping(node, deep)


class _TextLoader(_UniqueKeyLoader):
    """Every scalar stays as it is written, so that `no` or `010` can be a name."""

    yaml_implicit_resolvers: dict[Any, Any] = {}


def _check_yaml_extent(path: Path, content: bytes) -> None:
    """A few lines of aliases can stand for billions of values."""
    values, sizes = 0.0, dict[str | None, float]()
    opened: list[tuple[str | None, float]] = []
    for event in yaml.parse(content, yaml.SafeLoader):
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor] = float("inf")  # an alias inside its own anchor never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        within(path, "levels of nesting", len(opened), MAX_NESTING)
        within(path, "values", values, MAX_YAML_VALUES)


def read_yaml(path: Path, as_text: bool = False) -> Any:
    with reading(path, "YAML"):
        content = read_bytes(path, "YAML")
        _check_yaml_extent(path, content)
        return yaml.load(content, _TextLoader if as_text else _UniqueKeyLoader)


@contextlib.contextmanager
def atomic(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place when the block succeeds.

    A `durable` file is whole after a power cut too, at the cost of a wait for the disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        yield draft
        if durable:
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def discard_drafts(folder: Path, name: str = "*") -> None:
    """What `atomic` left when its process was killed. The caller holds the lock on those files."""
    for draft in folder.glob(f".{'[0-9a-f]' * 32}.{name}"):
        draft.unlink(missing_ok=True)


def is_held(lock: Path) -> bool:
    """The system lets go of a lock when its process ends, however it ends."""
    from filelock import FileLock

    if not lock.exists():
        return False
    try:
        with FileLock(lock, blocking=False):
            return False
    except TimeoutError:
        return True


def check_outside(dataset: Path, folder: Path, option: str = "--out") -> None:
    """Call this before writing to `folder` anything that is made from `dataset`."""
    if folder.resolve().is_relative_to(dataset.resolve()):
        raise InputError(
            f"{folder}: lies inside the dataset {dataset}, and nothing is written there. "
            f"Give {option} a folder outside it."
        )


def write_text(path: Path, text: str, durable: bool = True) -> None:
    with atomic(path, durable) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
