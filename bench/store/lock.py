"""`results/<suite>.lock.json`: a suite's tables and rows as keys of records. A report needs nothing else."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from bench.errors import InputError, suggest
from bench.store.definitions import Claim, Definition
from bench.store.documents import Document, Stored
from bench.store.records import Store
from bench.suite.settings import Verdicts

SUFFIX = ".lock.json"


def full_name(row: str, data: str | None, test_on: str | None) -> str:
    return row + f" on {data}" * bool(data) + f", tested on {test_on}" * bool(test_on)


class MadeSplits(Stored):
    splits: list[str]
    by: str
    lists: str  # the key of their folder under results/splits


class DatasetFacts(Stored):
    name: str  # of the folder that was read
    classes: list[str]
    images: dict[str, int]
    generated: bool
    shared_groups: int  # scenes with frames in more than one split
    irregularities: dict[str, int]
    layout: str = ""
    groups_from: str | None = None
    near_duplicates: int = 0  # validation and test images that have one in an earlier split
    made: MadeSplits | None = None
    selection: dict[str, list[str]] | None = None  # each class, and the labels' own classes that it is made of
    footage_frames: int | None = None  # of the videos that the images were sampled from

    @property
    def is_visdrone(self) -> bool:
        return self.layout == "VisDrone"


class RunKeys(Stored):
    seed: int
    train: str | None = None  # this and the next are None in an imported row
    infer: str | None = None
    score: str
    failure: str | None = None  # why its last attempt ended, while it has no score


class Transfer(Stored):
    """The other dataset whose test split an evaluate-only row is scored on."""

    dataset: DatasetFacts
    classes: dict[str, str | None]  # each of its classes, and the trained one that it is scored as
    seen_images: int  # test images that the model also trained or validated on, or on near-duplicates of


class Origin(Stored):
    """The weights that a row starts from."""

    name: str
    seen_images: int | None  # validation and test images that those weights were trained on, if that is known


class Setting(Stored):
    """How a row was trained, and on what."""

    data: str | None = None  # the suite's names for the two datasets, where it has several
    test_on: str | None = None
    dataset: DatasetFacts | None  # None: only cost and speed, without data
    transfer: Transfer | None = None
    recipe: str
    recipe_changes: dict[str, Any]
    own_recipe: bool = False  # some of the changes are the row's own
    reduced: bool  # the changes train on fewer pixels than the named recipe would
    protocol: dict[str, Any]
    classes: int
    frame: tuple[int, int]
    pretrained: str | None = None  # its backbone's name
    origin: Origin | None = None
    imported: bool = False  # another code base's results, with no recipe, and of the protocol only the floor and cap

    @property
    def tested(self) -> DatasetFacts | None:
        return self.transfer.dataset if self.transfer else self.dataset

    @property
    def leaks(self) -> bool:
        within = self.dataset and (self.dataset.shared_groups or self.dataset.near_duplicates)
        return bool(within or any(each and each.seen_images for each in (self.transfer, self.origin)))


class PublishedFigure(Stored):
    printed: str
    definition: Definition
    cost: str | None  # the key of the count that is taken as the paper took it


class LockedPublishedRow(Stored):
    name: str
    figures: dict[str, PublishedFigure]  # by column; without accuracy, unless it can be compared
    note: str
    accuracy_note: str
    unlike: str | None = "the suite last ran with an earlier release"  # why its accuracy settles no claim
    same_input: bool = False  # its frames are resized as the paper's


class LockedClaim(Stored):
    claim: Claim
    row: int | None  # None: the table lacks it
    against: int | None


class LockedCitation(Stored):
    title: str
    columns: list[str]
    hardware: str | None
    note: str
    claims: list[LockedClaim] = []


class LockedRuntime(Stored):
    """A row's own weights on another runtime than the papers'."""

    speed: str
    runs: list[RunKeys]


class LockedRow(Stored):
    name: str
    factors: list[str]
    narrow: bool
    setting: Setting
    cost: str | None = None  # this and the next are None in an imported row
    speed: str | None = None
    runs: list[RunKeys]
    runtimes: dict[str, LockedRuntime] = {}
    published: LockedPublishedRow | None = None

    @property
    def every_run(self) -> dict[str, RunKeys]:
        """On every runtime, by name."""
        groups = {"": self.runs} | {f", {name}": each.runs for name, each in self.runtimes.items()}
        return {f"{self.full_name}, seed {run.seed}{end}": run for end, runs in groups.items() for run in runs}

    @property
    def full_name(self) -> str:
        """By the suite's own names, so that it is the same wherever the data lies."""
        return full_name(self.name, self.setting.data, self.setting.test_on)


class LockedTable(Stored):
    name: str
    factors: dict[str, str]
    rows: list[LockedRow]
    citation: LockedCitation | None = None
    note: str = ""  # the suite's own
    pictures: str | None = None  # the key of its figures that need weights and images


class Lock(Document):
    format: int = 2
    suite: str
    smoke: bool
    verdicts: Verdicts = Verdicts()
    tables: list[LockedTable]

    @property
    def rows(self) -> list[LockedRow]:
        return [row for table in self.tables for row in table.rows]

    def with_failures(self, causes: Mapping[str, str]) -> Self:
        """`causes` are by score key."""
        content = self.model_dump()
        rows = [row for table in content["tables"] for row in table["rows"]]
        for run in (run for row in rows for each in (row, *row["runtimes"].values()) for run in each["runs"]):
            run["failure"] = causes.get(run["score"])
        return self.model_validate(content)

    @classmethod
    def migrated(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Format 1 has one setting for the whole suite, among its top fields."""
        if content.get("format") != 1:
            return content
        tables = [
            table | {"rows": [row | {"setting": content} for row in table.get("rows", ())]}
            for table in content.get("tables", ())
        ]
        return content | {"format": 2, "tables": tables}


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
