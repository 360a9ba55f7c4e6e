"""The weights that a row starts from."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from bench.data.dataset import Dataset
from bench.errors import InputError, at
from bench.files import reading
from bench.store.folder import MARK_BYTES, RunFolder
from bench.store.lock import Origin
from bench.store.naming import find_run
from bench.store.records import Store
from bench.suite.parts import local_path


@dataclass(frozen=True)
class Start:
    name: str
    path: Path
    sha256: str  # of the file
    seen: frozenset[bytes] | None  # marks of the images that it was trained on, where they are known

    def origin(self, dataset: Dataset) -> Origin:
        held_out = (mark[:MARK_BYTES] for split in ("val", "test") for mark in dataset.split(split).image_digests)
        seen = None if self.seen is None else sum(mark in self.seen for mark in held_out)
        return Origin(name=self.name, seen_images=seen)


def file_sha256(path: Path) -> str:
    with reading(path, "weights"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def find_start(text: str, suite_file: Path, store: Store) -> Start:
    """`text` is a file of weights, a folder that has `weights.pt`, or a run under `--out`."""
    path = local_path(suite_file.parent, text)
    path = RunFolder(path).weights if path.is_dir() else path
    name = path.parent.name if path == RunFolder(path.parent).weights else path.name
    with at(f"{suite_file}: weights"):
        if not path.is_file() and path.suffix not in (".pt", ".pth"):
            found = find_run(store, text)
            if found.title.startswith(f"{suite_file.stem}/"):
                raise InputError(f"'{text}' is of this same suite, and would change as it runs. Train it in another.")
            name, path = found.title, store.run(str(found.keys.train)).weights
        folder = RunFolder(path.parent)
        seen = folder.read_seen() if path == folder.weights else None
        return Start(name, path, file_sha256(path), None if seen is None else frozenset(seen))
