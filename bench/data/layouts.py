"""Telling which layout a folder has."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bench.data import coco, drone_vs_bird, visdrone, voc, yolo
from bench.data.labels import Context, Reading
from bench.data.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from bench.data.pairs import Pairing
from bench.data.tree import Tree
from bench.errors import InputError


class Layout(NamedTuple):
    tree: Tree
    read: Callable[[Context], Reading]
    has_splits: bool


def find_layout(tree: Tree) -> Layout:
    """The dataset in the folder itself or, as archives unpack, the only one further down."""
    found = [own] if (own := _own(tree)) else [*_below(tree), *_of_videos(tree)]
    if len(found) > 1:
        folders = ", ".join(str(layout.tree.root.relative_to(tree.root)) for layout in found[:10])
        raise InputError(
            f"{tree.root}: holds several datasets ({folders}). Give one of them or, to read folders of images and "
            "labels as one dataset, put them in a folder called `train`."
        )
    if not found:
        kinds = {"images": IMAGE_SUFFIXES, "videos": VIDEO_SUFFIXES, "XML files": ["xml"], "text files": ["txt"]}
        counts = ", ".join(f"{len(tree.with_suffix(*suffixes))} {kind}" for kind, suffixes in kinds.items())
        raise InputError(
            f"{tree.root}: holds no labelled images in a known layout ({counts}). A VOC, YOLO or VisDrone label file "
            "has its image's name, and lies beside it or in `labels`, `xml` or `Annotations` next to `images`. "
            "A Drone-vs-Bird one has its video's name. COCO's is a JSON file such as annotations/train.json."
        )
    return found[0]


def _below(tree: Tree) -> Iterator[Layout]:
    for inner in tree.subtrees():
        yield from [own] if (own := _own(inner)) else _below(inner)


def _own(tree: Tree) -> Layout | None:
    """Where the labels are there in several formats, the first that has splits."""
    first = None
    for layout in _formats(tree):
        if layout.has_splits:
            return layout
        first = first or layout
    return first


def _formats(tree: Tree) -> Iterator[Layout]:
    if coco.usual_files(tree):
        yield Layout(tree, functools.partial(coco.read, tree), has_splits=True)
    if labels := tree.with_suffix("xml"):
        pairing = Pairing.of(tree, labels, voc.LABEL_FOLDERS)
        if pairing.by_folder:
            yield Layout(tree, functools.partial(voc.read, pairing), pairing.has_splits)
    if settings := yolo.find_settings(tree):
        pairing = yolo.pairing_of(tree)
        yield Layout(tree, functools.partial(yolo.read, pairing, settings), bool(pairing.pairs) and not pairing.absent)
    elif labels := tree.with_suffix("txt"):
        pairing = Pairing.of(tree, labels, visdrone.LABEL_FOLDERS)
        if visdrone.recognises(pairing):
            yield Layout(tree, functools.partial(visdrone.read, pairing), pairing.has_splits)
        elif not pairing.absent and (pairing := yolo.pairing_of(tree)).by_folder:
            yield Layout(tree, functools.partial(yolo.read, pairing, None), pairing.has_splits)
    if files := coco.other_files(tree):
        yield Layout(tree, functools.partial(coco.read, tree), has_splits=len(files) > 1)


def _of_videos(tree: Tree) -> Iterator[Layout]:
    if clips := drone_vs_bird.find_clips(tree):
        # The innermost folder that holds them all, for its lists and groups.
        for inner in tree.subtrees():
            if all(clip.image.path.is_relative_to(inner.root) for clip in clips) and drone_vs_bird.find_clips(inner):
                yield from _of_videos(inner)
                return
        yield Layout(tree, functools.partial(drone_vs_bird.read, tree, clips), has_splits=False)
