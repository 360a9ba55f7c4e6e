"""`results/<suite>.lock.json`: a suite's tables and rows as keys of records. A report needs nothing else."""

from pathlib import Path
from typing import Any

from bench.errors import InputError, suggest
from bench.store.records import Document, Store, Stored

SUFFIX = ".lock.json"


class DatasetFacts(Stored):
    name: str  # of the folder that was read
    classes: list[str]
    images: dict[str, int]
    generated: bool
    shared_groups: int  # scenes with frames in more than one split
    irregularities: dict[str, int]


class RunKeys(Stored):
    seed: int
    train: str
    infer: str
    score: str


class LockedRow(Stored):
    name: str
    factors: list[str]
    narrow: bool
    cost: str
    speed: str
    runs: list[RunKeys]


class LockedTable(Stored):
    name: str
    factors: dict[str, str]
    rows: list[LockedRow]


class Lock(Document):
    suite: str
    smoke: bool
    dataset: DatasetFacts | None  # None: only cost and speed, without data
    recipe: str
    recipe_changes: dict[str, Any]
    reduced: bool  # the changes train on fewer pixels than the named recipe would
    protocol: dict[str, Any]
    classes: int
    frame: tuple[int, int]
    tables: list[LockedTable]


def lock_path(store: Store, suite: str) -> Path:
    return store.results / f"{suite}{SUFFIX}"


def locked_suites(store: Store) -> list[str]:
    return sorted(path.name.removesuffix(SUFFIX) for path in store.results.glob(f"*{SUFFIX}"))


def find_lock(store: Store, suite: str) -> Lock | None:
    return Lock.read(lock_path(store, suite)) if lock_path(store, suite).exists() else None


def read_lock(store: Store, suite: str) -> Lock:
    lock = find_lock(store, suite)
    if lock is None:
        advice = suggest(suite, locked_suites(store)) if locked_suites(store) else "Run the suite, or check --out."
        raise InputError(f"{lock_path(store, suite)}: there are no results of '{suite}'. {advice}")
    return lock
