"""Finding, or generating, the data of a suite's rows."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.audit.audit import Audit, audit_dataset, count_near_duplicates
from bench.audit.findings import findings
from bench.data.dataset import SPLITS, Dataset
from bench.data.generate import SCENES_VERSION, generate
from bench.data.irregularities import RULES
from bench.data.transfer import matched_classes, with_test_split_of
from bench.errors import InputError, refuse_all, suggest
from bench.store.keys import digest
from bench.store.lock import DatasetFacts, Lock, MadeSplits, Transfer
from bench.store.records import Store
from bench.suite.expand import Suite
from bench.suite.rows import ImportedRow, Row

GENERATED_FRAME = (256, 160)

Folders = Mapping[str | None, Path]  # by `Row.data`


@dataclass(frozen=True, kw_only=True)
class Source:
    """What the rows with one `data` and `test_on` have to work with."""

    dataset: Dataset | None = None  # None where a split is not at hand
    tested: Dataset | None = None  # wherever there is a test split, which is all that imported results need
    facts: DatasetFacts | None = None  # of the data at hand, or else of that which the suite last read
    transfer: Transfer | None = None
    classes: int
    frame: tuple[int, int] | None
    lists: Mapping[str, Mapping[str, str]] = field(
        default_factory=dict
    )  # of made splits: by their key, each one's text

    @property
    def is_visdrone(self) -> bool:
        tested = self.transfer.dataset if self.transfer else self.facts
        return tested is not None and tested.is_visdrone


def given_folders(suite: Suite, given: Iterable[str | Path]) -> Folders:
    """The values of `--data`: a folder, or `NAME=DIR` for each of several."""
    keys = {data.name: key for key, data in suite.datasets.items() if data.name}
    folders: dict[str | None, Path] = {}
    for text in given:
        name, equals, path = str(text).partition("=")
        if equals and name in keys and isinstance(text, str):
            key, folder = keys[name], Path(path)
        elif None in suite.datasets:
            key, folder = None, Path(text)
        else:
            cause = f"it has no '{name}'. {suggest(name, keys)}" if equals else f"its names are {', '.join(keys)}."
            raise InputError(f"--data: the suite has several datasets, so give each as NAME=DIR; {cause}")
        if key in folders:
            raise InputError(f"--data: {folders[key]} and {folder} are both given for one dataset. Keep one.")
        folders[key] = folder
    return folders


def open_sources(
    suite: Suite,
    folders: Folders,
    store: Store,
    *,
    to_run: Sequence[Row | ImportedRow],
    previous: Lock | None,
    announce: Callable[[str], None],
) -> dict[tuple[str | None, str | None], Source]:
    """By `data` and `test_on`. Every dataset at hand is audited. The rows `to_run` must have theirs."""
    rows = [row for table in suite.tables for row in table.rows]
    needed: dict[str | None, Collection[str]] = {row.test_on: ["test"] for row in to_run if row.test_on}
    needed |= {row.data: ["test"] for row in to_run if isinstance(row, ImportedRow)}
    needed |= {row.data: SPLITS for row in to_run if isinstance(row, Row)}
    roots = {key: folders.get(key) or _own_folder(suite, key, store) for key in suite.datasets}
    absent = [key for key, root in roots.items() if key not in folders and not root.exists()]
    refuse_all([_how_to_get(suite, key, roots[key]) for key in absent if key in needed])
    audits = {}
    for key in (key for key in roots if key not in absent):
        audit = audit_dataset(roots[key].expanduser().absolute(), suite.datasets[key], store.work, announce)
        if key in needed:
            audit.require(needed[key])
        for finding in findings(audit):
            announce(f"{audit.dataset.name}: {finding.message}")
        audits[key] = audit
    pairs = dict.fromkeys((row.data, row.test_on) for row in rows)
    return {pair: _source(suite, *pair, audits, previous) for pair in pairs}


def _own_folder(suite: Suite, key: str | None, store: Store) -> Path:
    data = suite.datasets[key]
    if not data.generate:
        return suite.file.parent / Path(data.path).expanduser() if data.path else Path("data", str(data.name))
    size = data.frame or GENERATED_FRAME
    folder = store.work / "generated" / digest([data.generate.model_dump(), size, SCENES_VERSION]) / "scenes"
    generate(folder, data.generate.model_dump(include=set(SPLITS)), size, data.generate.seed)
    return folder


def _how_to_get(suite: Suite, key: str | None, folder: Path) -> str:
    source = suite.datasets[key].source
    get = f"Get it from {source} and unpack it" if source else "Put a dataset"
    return (
        f"{folder}: the dataset of the suite '{suite.name}' is not there. {get} in {folder}, or give its folder with "
        f"--data{f' {key}=DIR' if key else ''}. `--only cost,speed` needs no data."
    )


def _source(
    suite: Suite, data: str | None, test_on: str | None, audits: Mapping[str | None, Audit], previous: Lock | None
) -> Source:
    ours, theirs = audits.get(data), audits.get(test_on or data)
    if ours is None or theirs is None:
        # Timing a trained suite on a machine without its data keeps the accuracy columns.
        for old in (row.setting for row in previous.rows) if previous else ():
            if old.dataset and (old.data, old.test_on) == (data, test_on):
                frame = suite.frame or old.frame
                return Source(facts=old.dataset, transfer=old.transfer, classes=old.classes, frame=frame)
        classes = len(ours.dataset.classes) if ours else suite.datasets[data].assumed_classes
        return Source(classes=classes, frame=suite.frame or suite.datasets[test_on or data].frame)
    trained, tested = ours.dataset, theirs.dataset
    whole = (
        set(SPLITS) <= trained.splits.keys() and "test" in tested.splits and trained.has_images and tested.has_images
    )
    dataset, transfer = trained if whole else None, None
    if test_on and whole:
        seen = count_near_duplicates(n for split in ("train", "val") for n in theirs.neighbours_in(ours, "test", split))
        dataset = with_test_split_of(trained, tested)
        transfer = Transfer(dataset=_facts(theirs), classes=matched_classes(trained, tested), seen_images=seen)
    return Source(
        dataset=dataset,
        tested=tested if "test" in tested.splits else None,
        facts=_facts(ours),
        transfer=transfer,
        classes=len(trained.classes),
        frame=suite.frame or tested.usual_frame or suite.datasets[test_on or data].frame,
        lists={digest(lists): lists for lists in (ours.partition.lists, theirs.partition.lists) if lists},
    )


def _facts(audit: Audit) -> DatasetFacts:
    dataset, partition = audit.dataset, audit.partition
    made = MadeSplits(splits=list(partition.made), by=partition.made_by, lists=digest(partition.lists))
    return DatasetFacts(
        name=dataset.name,
        classes=list(dataset.classes),
        images={name: len(split) for name, split in dataset.splits.items()},
        generated=dataset.generated,
        shared_groups=len(partition.shared_groups),
        irregularities={RULES[kind]: count for kind, count in dataset.irregularities.counts.items()},
        layout=dataset.layout,
        groups_from=dataset.groups_from,
        near_duplicates=audit.near_duplicates,
        made=made if partition.made else None,
        selection=audit.choices.classes,
        footage_frames=dataset.footage.frames if dataset.footage else None,
    )
