"""Finding a finished run from what a user calls it."""

import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.errors import InputError, suggest
from bench.store.lock import LockedRow, RunKeys, locked_suites, read_lock
from bench.store.records import InferRecord, ScoreRecord, Store, fitness

WAYS = "A run is SUITE, SUITE/ROW, a train key, or a folder of weights."


class Found(NamedTuple):
    title: str
    store: Store
    keys: RunKeys


def plain_name(text: str) -> str:
    """A row's name as it is compared: spaces and letter case do not matter."""
    return re.sub(r"\s", "", text).casefold()


def find_run(store: Store, text: str, seed: int | None = None) -> Found:
    """By `SUITE/ROW`, `ROW`, `SUITE` or the start of a train key. Where that leaves a choice, validation makes it."""
    rows = list(_rows(store))
    in_suite = [(suite, row) for suite, row in rows if text.removesuffix(".yaml") == suite]
    named = [
        (suite, row)
        for suite, row in rows
        for name in filter(None, [row.name, row.full_name, "+".join(row.factors)])
        if plain_name(text) in (plain_name(name), plain_name(f"{suite}/{name}"))
    ]
    if not (in_suite or named):
        if re.fullmatch("[0-9a-f]{6,20}", text) and (paths := list((store.results / "train").glob(f"{text}*.json"))):
            return by_key(store, paths[0].stem if len(paths) == 1 else text)
        names = [f"{suite}/{row.full_name}" for suite, row in rows]
        advice = suggest(text, [*locked_suites(store), *names]) if names else "Run a suite first, or check --out."
        raise InputError(f"{store.results}: has no finished run '{text}'. {WAYS} {advice}")
    if not in_suite and len({row.runs[0].train for _, row in named}) > 1:
        choices = ", ".join(dict.fromkeys(f"'{suite}/{row.full_name}'" for suite, row in named))
        raise InputError(f"'{text}' could be {choices}. Give the whole name, or a train key from `bench explain`.")
    if len({row.setting.data for _, row in in_suite}) > 1:
        raise InputError(f"'{text}' trains on several datasets, so no row is its best. Name one as {text}/ROW.")

    def mean_fitness(runs: Sequence[RunKeys]) -> float:
        validations = (record.validation for run in runs if (record := store.get(ScoreRecord, run.score)))
        return statistics.fmean(fitness(v.ap50 or 0, v.ap or 0) for v in validations if v)

    suite, row = max(in_suite or named, key=lambda pair: mean_fitness(pair[1].runs))
    runs = [run for run in row.runs if seed in (None, run.seed)]
    if not runs:
        raise InputError(f"--seed: {row.name} has no finished seed {seed}. It has: {[run.seed for run in row.runs]}.")
    run = max(runs, key=lambda run: mean_fitness([run]))
    return Found(f"{suite}/{row.full_name}, seed {run.seed}", store, run)


def by_key(store: Store, train_key: str) -> Found:
    """With the inference settings of a suite that has this run, or else with those that it was last scored with."""
    for suite, row in _rows(store):
        for run in (run for run in row.runs if run.train == train_key):
            return Found(f"{suite}/{row.full_name}, seed {run.seed}", store, run)
    infer = _latest_child(store.results / "infer", train_key)
    score = infer and _latest_child(store.results / "score", infer)
    if not (score and store.get(InferRecord, infer)):
        raise InputError(f"{store.results}: has no scored run '{train_key}'. Finish it with `bench run`.")
    return Found(train_key, store, RunKeys(seed=0, train=train_key, infer=infer, score=score))


def _latest_child(folder: Path, parent: str) -> str | None:
    children = [path for path in folder.glob("[!.]*.json") if f'"parent": "{parent}"'.encode() in path.read_bytes()]
    return max(children, key=lambda path: path.stat().st_mtime).stem if children else None


def _rows(store: Store) -> Iterator[tuple[str, LockedRow]]:
    """Every suite's trained rows, with their finished runs alone."""
    for suite in locked_suites(store):
        for row in read_lock(store, suite).rows:
            if runs := [run for run in row.runs if run.train and store.holds("score", run.score)]:
                yield suite, row.model_copy(update={"runs": runs})
