"""Finding, or generating, the dataset of a suite."""

from pathlib import Path

from bench.data.dataset import SPLITS, Dataset
from bench.data.generate import SCENES_VERSION, generate
from bench.data.read import read_dataset
from bench.errors import InputError
from bench.store.keys import digest
from bench.store.lock import DatasetFacts
from bench.store.records import Store
from bench.suite.expand import Suite

GENERATED_FRAME = (256, 160)


def open_dataset(suite: Suite, folder: Path | None, store: Store, *, required: bool) -> Dataset | None:
    """`folder` is the command's. None comes back only where the suite's own data is absent and not `required`."""
    data = suite.data
    if folder is None and data.generate:
        size = data.frame or GENERATED_FRAME
        folder = store.work / "generated" / digest([data.generate.model_dump(), size, SCENES_VERSION]) / "scenes"
        generate(folder, data.generate.model_dump(include=set(SPLITS)), size, data.generate.seed)
    elif folder is None:
        folder = suite.file.parent / Path(data.path).expanduser() if data.path else Path("data", str(data.name))
        if not folder.exists():
            if not required:
                return None
            get = f"Get it from {data.source} and unpack it" if data.source else "Put a VOC, COCO or YOLO dataset"
            raise InputError(
                f"{folder}: the dataset of the suite '{suite.name}' is not there. {get} in {folder}, or give its "
                "folder with --data. `--only cost,speed` needs no data."
            )
    dataset = read_dataset(folder.expanduser().absolute())
    for name in SPLITS if required else ():
        if not dataset.split(name).targets:
            raise InputError(f"{dataset.root}: the {name} split has no labelled box. Check its label files.")
    return dataset


def facts(dataset: Dataset) -> DatasetFacts:
    return DatasetFacts(
        name=dataset.root.resolve().name,
        classes=list(dataset.classes),
        images={name: len(split) for name, split in dataset.splits.items()},
        generated=dataset.generated,
        shared_groups=dataset.shared_groups,
        irregularities=dict(dataset.irregularities),
    )
