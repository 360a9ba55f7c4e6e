"""YOLO labels: `data.yaml`, and a text file for each image under `labels/`."""

import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.data.folders import IMAGE_SUFFIXES, SPLIT_NAMES, by_stem, find, tidy
from bench.data.labels import Box, Labelled, Reading, each
from bench.errors import InputError
from bench.files import read_text, read_yaml, reading

# Exporters round, and some let a box overrun. Anything past this is in pixels.
MAX_FRACTION = 1.5


def read_yolo(root: Path) -> Reading | None:
    """None where `root` has no data.yaml."""
    path = find(root, "data.yaml", "data.yml", "dataset.yaml")
    if path is None:
        return None
    settings = read_yaml(path)
    classes = _classes(path, settings)
    counts: Counter[str] = Counter()
    splits = {}
    for split, names in SPLIT_NAMES.items():
        folder = _image_folder(path, settings.get(split), names)
        if folder is None or not (images := by_stem(folder, IMAGE_SUFFIXES)):
            continue
        parts = folder.relative_to(root).parts
        labels = by_stem(find(root, "/".join("labels" if p.lower() == "images" else p for p in parts)), {".txt"})
        if not labels.keys() & images.keys():
            raise InputError(f"{folder}: no image has a label file. They belong in the matching `labels` folder.")
        counts["label files without an image, skipped"] += len(labels.keys() - images.keys() - {"classes"})
        pairs = [(image, labels.get(stem)) for stem, image in images.items()]
        splits[split] = each(functools.partial(_labelled, classes), pairs)
    return Reading(splits, classes, irregularities=counts)


def _classes(path: Path, settings: Any) -> list[str]:
    names = settings.get("names") if isinstance(settings, dict) else None
    if isinstance(names, dict):
        numbered = {str(number): name for number, name in names.items()}
        names = [numbered.get(str(number)) for number in range(len(names))]
    if not isinstance(names, list) or not names or None in names:
        raise InputError(f"{path}: `names` must list the classes, or number them from 0, such as `names: [drone]`.")
    return list(map(tidy, names))


def _image_folder(path: Path, stated: object, names: Sequence[str]) -> Path | None:
    # A stated path is often the exporter's own (`../train/images`, `C:\me\set\images\train`), so its tails count too.
    parts = [part for part in str(stated or "").replace("\\", "/").split("/") if part not in ("", ".", "..")]
    tails = ["/".join(parts[start:]) for start in range(max(len(parts) - 1, bool(parts)))]
    usual = [pattern.format(name) for pattern in ("{}/images", "images/{}") for name in names]
    folder = find(path.parent, *tails, *usual)
    if folder and folder.is_file():
        raise InputError(f"{path}: `{stated}` is a list of images. Give each split a folder of its own instead.")
    return folder and (find(folder, "images") or folder)


def _labelled(classes: Sequence[str], pair: tuple[Path, Path | None]) -> Labelled:
    image, path = pair
    if path is None:
        return Labelled(image=image, boxes=None, source=image)
    boxes = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if fields := line.split():
            with reading(path, f"YOLO text at line {number}"):
                boxes.append(_box(classes, [float(field) for field in fields]))
    return Labelled(image=image, boxes=boxes, source=path, relative=True)


def _box(classes: Sequence[str], row: Sequence[float]) -> Box:
    label, *values = row
    if not (label.is_integer() and 0 <= label < len(classes)):
        raise ValueError(f"class {label:g} is not among the {len(classes)} that data.yaml names, counting from 0.")
    if len(values) < 4 or len(values) % 2:
        raise ValueError("a row is `class x y width height`, or a class and the corners of a polygon.")
    if max(map(abs, values)) > MAX_FRACTION:
        raise ValueError("coordinates must be fractions of the image, and these look like pixels.")
    if len(values) == 4:
        x, y, width, height = values
        return Box(classes[int(label)], x - width / 2, y - height / 2, width, height)
    xs, ys = values[::2], values[1::2]
    return Box(classes[int(label)], min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
