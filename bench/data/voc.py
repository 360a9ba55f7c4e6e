"""Pascal VOC labels, in TIB's layout (one folder and lists) and DUT's (a folder for each split)."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from bench.data.folders import IMAGE_SUFFIXES, SPLIT_NAMES, by_stem, find, frame_id, tidy
from bench.data.labels import Box, Labelled, Reading, each, each_split
from bench.errors import InputError
from bench.files import read_text, reading

LABEL_FOLDERS = ("Annotations", "xml")
IMAGE_FOLDERS = ("JPEGImages", "img", "images")


def read_voc(root: Path) -> Reading | None:
    """None where `root` has neither layout."""
    counts: Counter[str] = Counter()
    pairs: dict[str, list[tuple[Path, Path | None]]] = {}
    if shared := _pairs(root, counts):
        pairs = _by_lists(root, shared)
    else:
        for split, names in SPLIT_NAMES.items():
            if (folder := find(root, *names)) and (found := _pairs(folder, counts)):
                pairs[split] = found
    if not pairs:
        return None
    return Reading(each_split(_labelled, pairs), irregularities=counts)


def _pairs(folder: Path, counts: Counter[str]) -> list[tuple[Path, Path | None]]:
    labels = by_stem(find(folder, *LABEL_FOLDERS), {".xml"})
    if not labels:
        return []
    images = by_stem(find(folder, *IMAGE_FOLDERS), IMAGE_SUFFIXES)
    if not labels.keys() & images.keys():
        raise InputError(f"{folder}: no image has an XML file's name. Put the images in {' or '.join(IMAGE_FOLDERS)}.")
    counts["label files without an image, skipped"] += len(labels.keys() - images.keys())
    return [(image, labels.get(stem)) for stem, image in images.items()]


def _by_lists(root: Path, pairs: list[tuple[Path, Path | None]]) -> dict[str, list[tuple[Path, Path | None]]]:
    known = {frame_id(pair[0].name): pair for pair in pairs}
    if len(known) < len(pairs):
        raise InputError(f"{root}: some images' names differ only in leading zeros, so lists cannot tell them apart.")
    homes: dict[str, str] = {}

    def place(entry: tuple[str, Path, str]) -> None:
        split, path, line = entry
        if frame_id(line) not in known:
            raise InputError(f"{path}: lists '{line}', but there is no such image. Add the image or remove the line.")
        if (home := homes.setdefault(frame_id(line), split)) != split:
            raise InputError(f"{path}: '{line}' is also in the {home} list. An image belongs to one split.")

    lists = {
        split: path
        for split, names in SPLIT_NAMES.items()
        if (path := find(root, *(f"{folder}{name}.txt" for folder in ("", "ImageSets/Main/") for name in names)))
    }
    if not lists:
        raise InputError(
            f"{root}: has no split lists. Add train.txt, val.txt and test.txt with one image id a line, "
            "and keep all the frames of a scene or video in the same list."
        )
    lines = [(split, path, line.strip()) for split, path in lists.items() for line in read_text(path).splitlines()]
    each(place, [entry for entry in lines if entry[2]])
    return {split: [pair for name, pair in known.items() if homes.get(name) == split] for split in lists}


def _labelled(pair: tuple[Path, Path | None]) -> Labelled:
    image, path = pair
    if path is None or not path.stat().st_size:
        return Labelled(image=image, boxes=None, source=image)
    with reading(path, "VOC XML"):
        annotation = ElementTree.parse(path).getroot()
        for element in annotation.iter():
            element.tag = element.tag.rpartition("}")[2].lower()
        if annotation.tag != "annotation":
            raise ValueError(f"its root is <{annotation.tag}>, not <annotation>.")
        width, height = (int(float(_text(annotation, f"size/{side}", "0"))) for side in ("width", "height"))
        boxes = [_box(item) for item in annotation.findall("object")]
    return Labelled(image=image, boxes=boxes, source=path, size=(width, height) if width and height else None)


def _text(element: ElementTree.Element, name: str, default: str | None = None) -> str:
    if text := tidy(element.findtext(name) or "") or default:
        return text
    raise ValueError(f"an <{element.tag}> has no <{name}>.")


def _box(item: ElementTree.Element) -> Box:
    left, top, right, bottom = (float(_text(item, f"bndbox/{name}")) for name in ("xmin", "ymin", "xmax", "ymax"))
    difficult = _text(item, "difficult", "0").lower() in ("1", "true")
    # Corners are inclusive and count from 1. Corners that coincide mark a slip of the mouse, and not one pixel.
    width, height = (high - low + (high > low) for low, high in ((left, right), (top, bottom)))
    return Box(_text(item, "name"), left - 1, top - 1, width, height, difficult)
