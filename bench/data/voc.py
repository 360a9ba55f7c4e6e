"""Pascal VOC labels: an XML file for each image, as in TIB and DUT Anti-UAV."""

import codecs
import functools
from pathlib import Path
from xml.etree import ElementTree

from bench.data.labels import Box, Context, Labelled, Reading
from bench.data.names import tidy
from bench.data.pairs import Pairing
from bench.files import read_bytes, reading
from bench.limits import MAX_NESTING, within

LABEL_FOLDERS = ("annotations", "xml")
TRUTH_VALUES = {"0": False, "false": False, "no": False, "unspecified": False, "1": True, "true": True, "yes": True}


def read(pairing: Pairing, context: Context) -> Reading:
    return Reading("VOC", pairing.read(pairing.splits(), functools.partial(_labelled, pairing.absent), context))


def _labelled(absent: bool, image: Path, path: Path | None) -> Labelled:
    content = read_bytes(path, "a label file").removeprefix(codecs.BOM_UTF8).lstrip() if path else b""
    if path is None or not content:
        return Labelled(image=image, boxes=None, source=image, absent=absent)
    with reading(path, "VOC XML"):
        annotation = _parse(path, content)
        width, height = (int(_number(annotation, f"size/{side}", "0")) for side in ("width", "height"))
        boxes = [_box(item) for item in annotation.findall("object") + annotation.findall("objects/object")]
    size = (width, height) if min(width, height) > 0 else None
    return Labelled(image=image, boxes=boxes, source=path, size=size, absent=absent)


def _parse(path: Path, content: bytes) -> ElementTree.Element:
    """With every tag in lower case and without its namespace."""
    try:
        root = ElementTree.fromstring(content)
    except LookupError as error:
        raise ValueError(f"{error}. Save it as UTF-8.") from None
    level, depth = [root], 0
    while level:
        within(path, "levels of nesting", depth := depth + 1, MAX_NESTING)
        for element in level:
            element.tag = element.tag.rpartition("}")[2].lower()
        level = [child for element in level for child in element]
    if root.tag != "annotation":
        raise ValueError(f"its root is <{root.tag}>, not <annotation>.")
    return root


def _text(element: ElementTree.Element, name: str, default: str | None = None) -> str:
    if text := tidy(element.findtext(name) or "") or default:
        return text
    raise ValueError(f"an <{element.tag}> has no <{name}>.")


def _number(element: ElementTree.Element, name: str, default: str | None = None) -> float:
    text = _text(element, name, default)
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"<{name.rpartition('/')[2]}> is '{text[:40]}'. Write a number as in 1200.5.") from None


def _box(item: ElementTree.Element) -> Box:
    if len(item.findall("bndbox")) > 1:
        raise ValueError("an <object> has several <bndbox>. Give each box an object of its own.")
    left, top, right, bottom = (_number(item, f"bndbox/{name}") for name in ("xmin", "ymin", "xmax", "ymax"))
    difficult = _text(item, "difficult", "0").lower().removesuffix(".0")
    if difficult not in TRUTH_VALUES:
        raise ValueError(f"<difficult> is '{difficult[:40]}', and must be 0 or 1.")
    # Corners are inclusive and count from 1. Corners that coincide mark a slip of the mouse, and not one pixel.
    width, height = (high - low + (high > low) for low, high in ((left, right), (top, bottom)))
    return Box(_text(item, "name"), left - 1, top - 1, width, height, TRUTH_VALUES[difficult])
