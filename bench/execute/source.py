"""Finding, or generating, the data of a suite's rows."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.data.dataset import SPLITS, Dataset
from bench.data.generate import SCENES_VERSION, generate
from bench.data.read import read_dataset
from bench.data.transfer import matched_classes, seen_images, with_test_split_of
from bench.errors import InputError, refuse_all, suggest
from bench.store.keys import digest
from bench.store.lock import DatasetFacts, Lock, Transfer
from bench.store.records import Store
from bench.suite.expand import Suite
from bench.suite.rows import Row

GENERATED_FRAME = (256, 160)

Folders = Mapping[str | None, Path]  # by `Row.data`


@dataclass(frozen=True, kw_only=True)
class Source:
    """What the rows with one `data` and `test_on` have to work with."""

    dataset: Dataset | None = None  # None where a split is not at hand
    facts: DatasetFacts | None = None  # of the data at hand, or else of that which the suite last read
    transfer: Transfer | None = None
    classes: int
    frame: tuple[int, int] | None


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
    suite: Suite, folders: Folders, store: Store, *, to_run: Sequence[Row], previous: Lock | None
) -> dict[tuple[str | None, str | None], Source]:
    """By `data` and `test_on`. The rows `to_run` must have their data; the others do without."""
    rows = [row for table in suite.tables for row in table.rows]
    needed: dict[str | None, Collection[str]] = {row.test_on: ["test"] for row in to_run if row.test_on}
    needed |= {row.data: SPLITS for row in to_run}
    roots = {key: folders.get(key) or _own_folder(suite, key, store) for key in suite.datasets}
    absent = [key for key, root in roots.items() if key not in folders and not root.exists()]
    refuse_all([_how_to_get(suite, key, roots[key]) for key in absent if key in needed])
    datasets = {key: read_dataset(root.expanduser().absolute()) for key, root in roots.items() if key not in absent}
    for key, splits in needed.items():
        for name in (name for name in splits if not datasets[key].split(name).targets):
            raise InputError(f"{datasets[key].root}: the {name} split has no labelled box. Check its label files.")
    pairs = dict.fromkeys((row.data, row.test_on) for row in rows)
    return {pair: _source(suite, *pair, datasets, previous) for pair in pairs}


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
    get = f"Get it from {source} and unpack it" if source else "Put a VOC, COCO or YOLO dataset"
    return (
        f"{folder}: the dataset of the suite '{suite.name}' is not there. {get} in {folder}, or give its folder with "
        f"--data{f' {key}=DIR' if key else ''}. `--only cost,speed` needs no data."
    )


def _source(
    suite: Suite, data: str | None, test_on: str | None, datasets: Mapping[str | None, Dataset], previous: Lock | None
) -> Source:
    trained, tested = datasets.get(data), datasets.get(test_on or data)
    if trained is None or tested is None:
        # Timing a trained suite on a machine without its data keeps the accuracy columns.
        for old in (row.setting for row in previous.rows) if previous and not previous.smoke else ():
            if old.dataset and (old.data, old.test_on) == (data, test_on):
                frame = suite.frame or old.frame
                return Source(facts=old.dataset, transfer=old.transfer, classes=old.classes, frame=frame)
        classes = len(trained.classes) if trained else suite.datasets[data].classes
        return Source(classes=classes, frame=suite.frame or suite.datasets[test_on or data].frame)
    whole = set(SPLITS) <= trained.splits.keys() and "test" in tested.splits
    dataset, transfer = trained if whole else None, None
    if test_on and whole:
        dataset, classes_scored = with_test_split_of(trained, tested), matched_classes(trained, tested)
        transfer = Transfer(dataset=_facts(tested), classes=classes_scored, seen_images=seen_images(trained, tested))
    frame = suite.frame or tested.usual_frame
    return Source(dataset=dataset, facts=_facts(trained), transfer=transfer, classes=len(trained.classes), frame=frame)


def _facts(dataset: Dataset) -> DatasetFacts:
    return DatasetFacts(
        name=dataset.root.resolve().name,
        classes=list(dataset.classes),
        images={name: len(split) for name, split in dataset.splits.items()},
        generated=dataset.generated,
        shared_groups=dataset.shared_groups,
        irregularities=dict(dataset.irregularities),
    )
