"""The files under a folder, listed once and found whatever their letter case."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from bench.data.names import SPLIT_BY_NAME, fold, split_in
from bench.files import reading
from bench.limits import MAX_FILES, MAX_NESTING, within

SYSTEM_FOLDERS = ("__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found")


class File(NamedTuple):
    path: Path
    folders: tuple[str, ...]  # from the root of its tree. These and the next two are folded
    stem: str
    suffix: str  # without the dot

    @property
    def parts(self) -> tuple[str, ...]:
        return (*self.folders, f"{self.stem}.{self.suffix}")


@dataclass(frozen=True)
class Tree:
    root: Path
    files: tuple[File, ...]  # a folder's own files in name order, and then its folders'

    @classmethod
    def of(cls, root: Path) -> Self:
        """Without hidden files, such as macOS's `._name`. Links are followed, except into a folder that holds them."""
        files = []
        for file in _walk(root, (), (root.resolve(),)):
            files.append(file)
            within(root, "files", len(files), MAX_FILES)
        return cls(root, tuple(files))

    def with_suffix(self, *suffixes: str) -> list[File]:
        return [file for file in self.files if file.suffix in suffixes]

    @cached_property
    def _by_name(self) -> dict[str, Path]:
        return {"/".join(file.parts): file.path for file in reversed(self.files) if len(file.folders) <= 2}

    def find(self, *names: str) -> Path | None:
        """The first that exists of `names`, each a folded path at most two folders deep."""
        return next((self._by_name[name] for name in names if name in self._by_name), None)

    def shallowest(self, names: Collection[str]) -> Path | None:
        found = [file for file in self.files if file.parts[-1] in names]
        return min(found, key=lambda file: len(file.folders)).path if found else None

    def subtrees(self) -> list[Self]:
        inner: dict[Path, list[File]] = {}
        for file in self.files:
            if file.folders:
                folder = self.root / file.path.parts[-1 - len(file.folders)]
                inner.setdefault(folder, []).append(file._replace(folders=file.folders[1:]))
        return [type(self)(folder, tuple(files)) for folder, files in inner.items()]

    @cached_property
    def wrappers(self) -> frozenset[str]:
        """The top folders that hold a whole dataset: they have settings, or splits other than their name speaks of."""
        found = set()
        for folders, stem, suffix in {
            (f.folders, f.stem * (f.suffix in ("txt", "json")), f.suffix) for f in self.files
        }:
            splits = {SPLIT_BY_NAME[name] for name in (*folders[1:3], stem) if name in SPLIT_BY_NAME}
            if folders and (suffix in ("yaml", "yml") or (splits and splits != {split_in(folders[0])})):
                found.add(folders[0])
        return frozenset(found)


def _walk(folder: Path, folders: tuple[str, ...], above: tuple[Path, ...]) -> Iterator[File]:
    within(folder, "levels of folders", len(folders), MAX_NESTING)
    with reading(folder, "a folder"), os.scandir(folder) as listing:
        entries = sorted((entry for entry in listing if not entry.name.startswith(".")), key=lambda entry: entry.name)
    for entry in entries:
        # A broken link stays, so that it is named as unreadable. A pipe or a device would never end.
        if entry.is_file() or (entry.is_symlink() and not (folder / entry.name).exists()):
            stem, _, suffix = fold(entry.name).rpartition(".")
            yield File(folder / entry.name, folders, stem.strip(), suffix)
    for entry in entries:
        if entry.is_dir() and fold(entry.name) not in SYSTEM_FOLDERS:
            real = (folder / entry.name).resolve()
            if not any(outer.is_relative_to(real) for outer in above):
                yield from _walk(folder / entry.name, (*folders, fold(entry.name)), (*above, real))
