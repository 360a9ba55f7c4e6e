"""A dataset folder -> `Dataset`, whichever layout it has. Nothing is written into the folder."""

from dataclasses import replace
from pathlib import Path

from bench.data.coco import read_coco
from bench.data.dataset import Dataset
from bench.data.folders import find
from bench.data.groups import with_groups
from bench.data.labels import assemble
from bench.data.voc import read_voc
from bench.data.yolo import read_yolo
from bench.errors import InputError

GENERATED_MARK = "generated.json"


def read_dataset(root: Path) -> Dataset:
    if not root.is_dir():
        raise InputError(f"{root}: there is no such folder. Give the folder that holds the dataset.")
    found = read_coco(root) or read_voc(root) or read_yolo(root)
    if found is None or not any(found.splits.values()):
        raise InputError(
            f"{root}: holds no labelled images in a known layout. Expected VOC (Annotations/ and JPEGImages/, or "
            "train/xml and train/img), COCO (annotations/train.json) or YOLO (data.yaml and train/images)."
        )
    dataset = replace(assemble(root, found), generated=(root / GENERATED_MARK).exists())
    groups = find(root, "groups.csv")
    return with_groups(dataset, groups) if groups else dataset
