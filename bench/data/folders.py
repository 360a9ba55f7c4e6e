"""Finding things in a dataset folder, whatever their letter case."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from bench.errors import InputError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})
SPLIT_NAMES = {"train": ("train", "training"), "val": ("val", "valid", "validation"), "test": ("test", "testing")}


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in name order, without hidden files such as macOS's `._name`."""
    found = folder.iterdir() if folder.is_dir() else ()
    return sorted((path for path in found if not path.name.startswith(".")), key=lambda path: path.name)


def find(folder: Path, *names: str) -> Path | None:
    """The first of `names`, each a relative path, that exists under `folder`."""
    for name in names:
        if (folder / name).exists():
            return folder / name
        first, _, rest = name.partition("/")
        for path in entries(folder):
            if path.name.casefold() == first.casefold() and (found := find(path, rest) if rest else path):
                return found
    return None


def by_stem(folder: Path | None, suffixes: Iterable[str]) -> dict[str, Path]:
    """The files of these types in `folder`, by their case-folded name without its suffix."""
    files: dict[str, Path] = {}
    for path in entries(folder) if folder else ():
        if path.suffix.lower() in suffixes and files.setdefault(path.stem.casefold(), path) != path:
            raise InputError(f"{path} and {files[path.stem.casefold()].name} would share one label file. Rename one.")
    return files


def tidy(text: object) -> str:
    """A name without stray spaces or full-width forms."""
    return unicodedata.normalize("NFKC", str(text)).strip()


def frame_id(text: str) -> str:
    """An id, file name or path as one comparable id. Leading zeros go, because spreadsheets drop them."""
    path = PurePosixPath(tidy(text).strip('"').replace("\\", "/").casefold())
    stem = path.stem if path.suffix in IMAGE_SUFFIXES | {".xml"} else path.name
    return (stem.lstrip("0") or "0") if stem.isdecimal() else stem
