"""A row of another code base's results -> the scoring of each of its files, and its entry in the lock file."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from bench.data.dataset import Dataset
from bench.data.detections import Detections
from bench.data.predictions import read_predictions
from bench.errors import InputError
from bench.execute.locking import Occasion
from bench.execute.source import Source
from bench.measure.accuracy import Scoring
from bench.measure.matching import ranked
from bench.measure.record import score_results, score_settings
from bench.store.keys import Identity
from bench.store.lock import LockedRow, RunKeys, Setting
from bench.store.records import Hardware, Store
from bench.store.scores import Submission
from bench.suite.rows import SAME_FOR_EVERY_ROW, ImportedRow
from bench.suite.settings import Protocol


@dataclass(frozen=True, kw_only=True)
class ImportedRun:
    """One seed's results. They are keyed by what they say, and not by how the file spells it."""

    name: str
    found: Mapping[str, Detections]  # by split
    dataset: Dataset
    protocol: Protocol
    smoke: str | None

    @cached_property
    def score(self) -> Identity:
        settings = score_settings(self.dataset, self.found, self.protocol.max_detections)
        settings["score_floor"] = self.protocol.score_floor
        settings["predictions"] = {
            split: hashlib.sha256(b"".join(column.tobytes() for column in vars(found).values())).hexdigest()
            for split, found in self.found.items()
        }
        return Identity("score", settings, smoke=self.smoke)

    def _scoring(self, split: str) -> Scoring:
        """Under the floor and the cap that our own runs predict with."""
        found, cap = self.found[split], self.protocol.max_detections
        kept = ranked(found[found.scores >= self.protocol.score_floor], cap, per_class=False)
        return Scoring(self.dataset.split(split), len(self.dataset.classes), kept, cap)

    def record(self, store: Store, hardware: Hardware) -> None:
        test = self.found["test"]
        held = Submission(detections=len(test), images=len(np.unique(test.frames)), lowest_score=test.scores.min())
        results = score_results(self._scoring("test"), self._scoring("val") if "val" in self.found else None)
        store.add(self.score, hardware, imported=held, **results)


@dataclass(frozen=True)
class ImportedWork:
    occasion: Occasion
    row: ImportedRow
    source: Source

    @cached_property
    def runs(self) -> list[ImportedRun]:
        row, dataset = self.row, self.source.tested
        if dataset is None:
            return []
        runs = [
            ImportedRun(
                name=f"{row.name}, seed {seed}",
                found={split: self._read(files[seed], dataset, split) for split, files in row.files.items()},
                dataset=dataset,
                protocol=row.method.protocol,
                smoke=self.occasion.smoke,
            )
            for seed in range(len(row.files["test"]))
        ]
        firsts: dict[str, int] = {}
        for seed, run in enumerate(runs):
            if (first := firsts.setdefault(run.score.settings["predictions"]["test"], seed)) != seed:
                paths = row.files["test"]
                raise InputError(f"{paths[seed]}: has the detections of {paths[first]}, so it is no other seed.")
        return runs

    def _read(self, path: Path, dataset: Dataset, split: str) -> Detections:
        found = read_predictions(path, dataset, split, self.row.first_category)
        if not (found.scores >= self.row.method.protocol.score_floor).any():
            raise InputError(
                f"{path}: has no detection with a score of {self.row.method.protocol.score_floor} or more."
            )
        return found

    def locked(self) -> LockedRow:
        row, source, previous = self.row, self.source, self.occasion.previous
        setting = Setting(
            data=row.data,
            dataset=source.facts,
            recipe="",
            recipe_changes={},
            reduced=False,
            protocol=row.method.protocol.model_dump(include=SAME_FOR_EVERY_ROW),
            classes=source.classes,
            frame=source.frame or (0, 0),
            imported=True,
        )
        keys = [RunKeys(seed=seed, score=run.score.key) for seed, run in enumerate(self.runs)]
        # Without the data, the files cannot be read.
        earlier = (
            old.runs for old in (previous.rows if previous else ()) if (old.name, old.setting) == (row.name, setting)
        )
        return LockedRow(name=row.name, factors=[], narrow=False, setting=setting, runs=keys or next(earlier, []))
