"""YOLO labels: a text file for each image, and usually a `data.yaml` with the classes and splits."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.data.dataset import UNSPLIT
from bench.data.labels import Box, Context, Labelled, Reading, first_row, read_rows
from bench.data.lists import listed
from bench.data.names import SPLIT_BY_NAME, SPLIT_NAMES, Names, fold, steps, tidy
from bench.data.pairs import IMAGE_FOLDERS, Pair, Pairing
from bench.data.tree import Tree
from bench.errors import InputError
from bench.files import read_bytes, read_text, read_yaml
from bench.limits import MAX_CLASSES

# Exporters round, and some let a box overrun. Anything past this is in pixels.
MAX_FRACTION = 1.5
NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


def find_settings(tree: Tree) -> Path | None:
    """`data.yaml`, or the one YAML file of another name that has `names`."""
    if usual := tree.find("data.yaml", "data.yml", "dataset.yaml"):
        return usual
    files = [file.path for file in tree.with_suffix("yaml", "yml") if not file.folders]
    files = [path for path in files if re.search(rb"(?im)^(\xef\xbb\xbf)?names *:", read_bytes(path, "YAML"))]
    if len(files) > 1:
        raise InputError(f"{tree.root}: {files[0].name} and {files[1].name} both name classes. Call one data.yaml.")
    return files[0] if files else None


def pairing_of(tree: Tree) -> Pairing:
    return Pairing.of(tree, tree.with_suffix("txt"), ("labels",))


def read(pairing: Pairing, path: Path | None, context: Context) -> Reading:
    """`path` is the dataset's `data.yaml`."""
    content = read_yaml(path, as_text=True) if path else {}
    settings = {fold(key): value for key, value in content.items()} if isinstance(content, dict) else {}
    names = _stated_names(path, settings.get("names")) if path else _listed_names(pairing.tree)
    if pairing.absent or not pairing.pairs:
        raise InputError(
            f"{path}: names the classes {', '.join((names or {}).values())}, but no image beside it has a label file. "
            "They belong in matching folders, such as train/images and train/labels."
        )
    stated = _stated_splits(pairing, path, settings, context) if path else {}
    splits = stated if len(stated) == len(SPLIT_NAMES) else _with_the_rest(pairing, stated)
    parser = _Parser(context, names, has_keypoints="kpt_shape" in settings)
    labelled = pairing.read(splits, parser.labelled, context)
    if names is None:
        used = {int(box.name) for items in labelled.values() for item in items for box in item.boxes or ()}
        names = {number: str(number) for number in sorted(used)}
    # Where ids are not simply the classes' places, predictions must follow them too.
    plain = list(names) == list(range(len(set(map(fold, names.values())))))
    return Reading("YOLO", labelled, list(names.values()), {} if plain else dict.fromkeys(labelled, names))


def _stated_names(path: Path, names: Any) -> dict[int, str]:
    if isinstance(names, list | str):
        names = dict(enumerate(names.split(",") if isinstance(names, str) else names))
    entries = names.items() if isinstance(names, dict) else ()
    if not entries or not all(str(n).isdecimal() and isinstance(name, str) and name for n, name in entries):
        raise InputError(f"{path}: `names` must list the classes, or number them, such as `names: [drone]`.")
    return dict(sorted((int(number), tidy(name)) for number, name in entries))


def _listed_names(tree: Tree) -> dict[int, str] | None:
    path = tree.shallowest(NAME_FILES)
    if path is None or not first_row(path):
        return None
    return dict(enumerate(filter(None, map(tidy, read_text(path, "a list").splitlines()))))


def _stated_splits(
    pairing: Pairing, path: Path, settings: Mapping[str, Any], context: Context
) -> dict[str, list[Pair]]:
    splits = {}
    for key, stated in settings.items():
        if key in SPLIT_BY_NAME and stated not in ("", "null", "~", []):
            parts = [_located(pairing, entry) for entry in (stated if isinstance(stated, list) else [stated])]
            if all(parts):
                splits[SPLIT_BY_NAME[key]] = list(dict.fromkeys(pair for part in parts for pair in part))
            elif any(parts):
                raise InputError(f"{path}: some of the folders of `{key}` are not there, or have no labelled image.")
            elif SPLIT_BY_NAME[key] not in pairing.by_folder:
                context.irregularities.add("absent_split", path)
    return splits


def _located(pairing: Pairing, stated: object) -> list[Pair]:
    """The images of a folder or a list. A path is often the exporter's own, such as `C:\\me\\set\\images\\train`."""
    parts = steps(stated)
    for tail in (parts[start:] for start in range(len(parts))):
        if file := next((file for file in pairing.tree.with_suffix("txt") if file.parts == tail), None):
            indices = listed(file.path, Names(pair.image.path for pair in pairing.pairs))
            return [pairing.pairs[index] for index in sorted(indices)]
        if len(tail) == 1 < len(parts) and tail[0] in IMAGE_FOLDERS:
            break  # the last step of `valid/images` alone would name every split
        if pairs := [pair for pair in pairing.pairs if pair.image.folders[: len(tail)] == tail]:
            return pairs
    return []


def _with_the_rest(pairing: Pairing, stated: dict[str, list[Pair]]) -> dict[str, list[Pair]]:
    """The splits that `data.yaml` does not give are known by their folders or lists."""
    taken = {pair for pairs in stated.values() for pair in pairs}
    rest = {
        split: [pair for pair in pairs if split == "train" or pair not in taken]
        for split, pairs in pairing.splits().items()
        if split not in stated and not (split == UNSPLIT and "train" in stated)
    }
    return stated | rest


@dataclass(frozen=True)
class _Parser:
    context: Context
    names: Mapping[int, str] | None  # None: the classes are called by their numbers
    has_keypoints: bool

    def labelled(self, image: Path, path: Path | None) -> Labelled:
        if path is None:
            return Labelled(image=image, boxes=None, source=image)
        boxes = read_rows(path, "YOLO text", functools.partial(self._box, path))
        return Labelled(image=image, boxes=boxes, source=path, relative=True)

    def _box(self, path: Path, row: list[str]) -> Box:
        label, *values = map(float, row[:5] if self.has_keypoints else row)
        if len(values) < 4 or len(values) % 2:
            raise ValueError("a row is `class x y width height`, or a class and the corners of a polygon.")
        if not (label.is_integer() and int(label) in (self.names or range(MAX_CLASSES))):
            known = f"one of the dataset's ({', '.join(map(str, list(self.names)[:20]))})" if self.names else "a number"
            raise ValueError(f"class {label:g} is not {known}.")
        if not all(abs(value) <= MAX_FRACTION for value in values):
            raise ValueError("coordinates must be fractions of the image, and these look like pixels.")
        name = self.names[int(label)] if self.names else str(int(label))
        if len(values) == 4:
            x, y, width, height = values
            return Box(name, x - width / 2, y - height / 2, width, height)
        self.context.irregularities.add("polygon", path)
        xs, ys = values[::2], values[1::2]
        return Box(name, min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
