"""Bringing the pictures that a run drew into the report, where git does not see them."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bench.files import UNPUBLISHED, write_text
from bench.report.rows import ResultTable
from bench.store.records import Store

CAPTIONS = "captions.json"


class Picture(NamedTuple):
    path: Path  # of its PNG file
    caption: str


def gather_pictures(store: Store, tables: Sequence[ResultTable], folder: Path) -> dict[str, list[Picture]]:
    """By table. A copy from an earlier report stays while it is of the same runs, even without `work_dirs`."""
    found = {}
    for table in tables:
        home, source = folder / table.name, store.pictures(table.pictures or "none")
        stamp = home / f".{source.name}"
        if not stamp.exists() or source.exists():
            shutil.rmtree(home, ignore_errors=True)
        if source.exists():
            write_text(folder / ".gitignore", UNPUBLISHED)
            shutil.copytree(source, home)
            stamp.touch()
        if stamp.exists():
            captions = json.loads((home / CAPTIONS).read_text())
            found[table.name] = [Picture(home / f"{name}.png", caption) for name, caption in captions.items()]
    return found
