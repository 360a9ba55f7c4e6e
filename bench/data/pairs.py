"""For formats with a label file for each image: which files belong together, and to which split."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.data.dataset import UNSPLIT
from bench.data.labels import Context, Labelled
from bench.data.lists import by_lists, find_lists
from bench.data.names import IMAGE_SUFFIXES, SPLIT_BY_NAME, split_in
from bench.data.tree import File, Tree
from bench.errors import InputError, gathering

IMAGE_FOLDERS = ("jpegimages", "img", "images", "imgs", "image")
LABEL_FOLDERS = ("annotations", "xml", "labels", "annotation", "xmls", "label")
ROLES = IMAGE_FOLDERS + LABEL_FOLDERS
_ROLE_WORD = re.compile(rf"(?<![a-z])({'|'.join(ROLES)})(?![a-z])")
NOT_LABELS = {*SPLIT_BY_NAME, "trainval", "classes", "labels", "readme", "license"}


class Pair(NamedTuple):
    image: File
    label: Path | None


@functools.lru_cache(maxsize=4096)
def _place(folders: tuple[str, ...]) -> tuple[str, ...]:
    """What an image's folders share with its label's: `valid/images`, `labels/val` and `val_xml` all give `val`."""
    names = (_ROLE_WORD.sub("", name).strip("-_ .") for name in folders)
    return tuple(SPLIT_BY_NAME.get(name, name) for name in names if name)


@functools.lru_cache(maxsize=4096)
def _home(folders: tuple[str, ...]) -> tuple[str, ...]:
    """The folder that is labelled or not as a whole: `images` or `images/train` with all below it, or else its own."""
    for depth in reversed(range(len(folders))):
        if folders[depth] in IMAGE_FOLDERS:
            return folders[: depth + 1 + any(map(split_in, folders[depth + 1 : depth + 2]))]
    return folders


def _by_key(files: Sequence[File], preferred: Sequence[str]) -> dict[tuple[str, ...], File]:
    """Of namesakes in folders such as `labels` and `annotations`, the one in the preferred folder."""

    @functools.cache
    def rank(folders: tuple[str, ...]) -> int:
        return next((rank for rank, name in enumerate(preferred) if name in folders), len(preferred))

    keyed: dict[tuple[str, ...], File] = {}
    for file in files:
        first = keyed.setdefault(key := (*_place(file.folders), file.stem), file)
        if first is not file and rank(first.folders) == rank(file.folders):
            raise InputError(f"{first.path} and {file.path} differ too little to tell their labels apart. Rename one.")
        if rank(file.folders) < rank(first.folders):
            keyed[key] = file
    return keyed


@dataclass(frozen=True)
class Pairing:
    tree: Tree
    pairs: Sequence[Pair]  # of every folder in which some image has a label file
    unlabelled: Sequence[File]  # the images of the other folders
    orphans: Sequence[File]  # label files with no image
    absent: bool  # there are labels alone, and each pair's image is only a name

    @classmethod
    def of(cls, tree: Tree, labels: Sequence[File], preferred: Sequence[str]) -> Pairing:
        """`preferred` are the folders to take labels from first."""
        images = tree.with_suffix(*IMAGE_SUFFIXES)
        if not images:
            named = [file for file in labels if file.stem not in NOT_LABELS and "imagesets" not in file.folders]
            pairs = [Pair(file._replace(path=file.path.with_suffix(".jpg")), file.path) for file in named]
            return cls(tree, pairs, (), (), absent=True)
        by_key, stems = _by_key(labels, preferred), {file.stem for file in labels}
        homes = {_home(image.folders) for image in images if image.stem in stems}
        pairs = []
        for key, image in _by_key([i for i in images if _home(i.folders) in homes], IMAGE_FOLDERS).items():
            # Images may be sorted into splits while their labels stay in one folder.
            label = by_key.get(key) or (by_key.get(key[1:]) if key[0] in SPLIT_BY_NAME else None)
            pairs.append(Pair(image, label.path if label else None))
        homes = {_home(pair.image.folders) for pair in pairs if pair.label}
        used = {pair.label for pair in pairs}
        folders = {file.folders for file in labels if file.path in used}
        orphans = [
            file
            for file in by_key.values()
            if file.path not in used
            and (file.folders in folders or set(file.folders) & set(LABEL_FOLDERS))
            and file.stem.partition(".")[0] not in NOT_LABELS
        ]
        pairs = [pair for pair in pairs if _home(pair.image.folders) in homes]
        return cls(tree, pairs, [i for i in images if _home(i.folders) not in homes], orphans, absent=False)

    def split_folder(self, folders: tuple[str, ...]) -> str | None:
        """The folder that names an image's split; '' if it lies in the dataset with no split; None if elsewhere."""
        if not folders:
            return ""
        top, place = folders[0], _place(folders)
        if top in self.tree.wrappers and top not in (*ROLES, *SPLIT_BY_NAME):
            return None
        if place and split_in(place[0]):
            return place[0]
        return "" if top in ROLES or (_ROLE_WORD.search(top) and not set(folders[1:]) & set(ROLES)) else None

    @functools.cached_property
    def by_folder(self) -> dict[str, list[Pair]]:
        folders: dict[str, list[Pair]] = {}
        folder_of = functools.cache(self.split_folder)
        for pair in self.pairs:
            if (folder := folder_of(pair.image.folders)) is not None:
                folders.setdefault(folder, []).append(pair)
        return folders

    @property
    def has_splits(self) -> bool:
        return bool(any(self.by_folder) or (self.by_folder and find_lists(self.tree)))

    def splits(self) -> dict[str, list[Pair]]:
        """By lists or by the folders' names."""
        loose, lists = self.by_folder.get("", []), find_lists(self.tree)
        named = {}
        for split in dict.fromkeys(split_in(folder) for folder in self.by_folder if folder):
            folders = [folder for folder in self.by_folder if split_in(folder) == split]
            if split not in folders and len(folders) > 1:
                raise InputError(
                    f"{self.tree.root}: {' and '.join(folders)} could each be the {split} split. Call one `{split}`."
                )
            named[str(split)] = self.by_folder[split if split in folders else folders[0]]
        if lists and loose:
            return named | by_lists(loose, lambda pair: pair.image.path, lists)
        if "train" in named and "val" in lists.keys() - named.keys():  # such as `obj_train_data` with lists
            return by_lists([pair for pairs in named.values() for pair in pairs], lambda pair: pair.image.path, lists)
        return named if "train" in named or not loose else {UNSPLIT: loose} | named

    def read(
        self, splits: Mapping[str, Sequence[Pair]], parse: Callable[[Path, Path | None], Labelled], context: Context
    ) -> dict[str, list[Labelled]]:
        """`parse` of each image and its label file, with a count of the files that are left out."""
        self._account_for_the_rest(splits, context)
        labelled: dict[str, list[Labelled]] = {}
        for split, pairs in splits.items():
            for image, label in pairs:
                item = None
                with gathering(context.unreadable):
                    item = parse(image.path, label)
                # The image of an unreadable label file is still checked.
                labelled.setdefault(split, []).append(item or parse(image.path, None))
        return labelled

    def _account_for_the_rest(self, splits: Mapping[str, Sequence[Pair]], context: Context) -> None:
        owners: dict[Path, File] = {}
        for image, label in (pair for pairs in splits.values() for pair in pairs):
            if label and (owner := owners.setdefault(label, image)) != image:
                raise InputError(f"{owner.path} and {image.path} would share the label file {label}. Rename one.")
        for image in {image.folders: image for image in self.unlabelled}.values():
            # A test split often comes without its labels. The others never do.
            if (split := self.split_folder(image.folders)) in ("train", "val") and split not in splits:
                raise InputError(
                    f"{image.path.parent}: no image has a label file. Labels have their image's name, and lie beside "
                    "it or in the matching `labels`, `xml` or `Annotations` folder."
                )
        used = {pair.image.path for pairs in splits.values() for pair in pairs}
        for image in (*(pair.image for pair in self.pairs), *self.unlabelled):
            context.irregularities.add("unused_file", image.path, image.path not in used)
        for file in self.orphans:
            context.irregularities.add("no_image", file.path)
