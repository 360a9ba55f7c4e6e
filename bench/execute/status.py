"""Where each run of an output folder stands, from any terminal. It opens no record."""

import contextlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from bench.errors import InputError
from bench.files import is_held
from bench.slurm.commands import id_file, queue
from bench.store.lock import Lock, RunKeys, locked_suites, read_lock
from bench.store.records import Store
from bench.store.state import RunState
from bench.suite.expand import suite_name

Standing = Literal["done", "running", "queued", "failed", "stopped", "waiting"]


@dataclass(frozen=True, kw_only=True)
class RunStatus:
    name: str
    status: Standing
    detail: str = ""
    step: int | None = None
    steps: int | None = None
    seconds_left: float | None = None  # of its training
    job: str | None = None  # Slurm's id
    log: Path | None = None


@dataclass(frozen=True, kw_only=True)
class SuiteStatus:
    suite: str
    counts: dict[Standing, int]
    runs: list[RunStatus]


def status(suite: str | Path | None = None, *, out: str | Path = ".") -> list[SuiteStatus]:
    """What `bench status` prints, for one suite or for all that have been run."""
    store, queued = Store.at(out), {}
    names = locked_suites(store) if suite is None else [suite_name(suite)]
    if not names:
        raise InputError(f"{store.results}: no suite has been run here. Check --out.")
    if any(id_file(store.work, "*").parent.glob("*")):
        with contextlib.suppress(OSError):
            queued = queue(store.work)
    return [_of_suite(store, read_lock(store, name), queued) for name in names]


def _of_suite(store: Store, lock: Lock, queued: dict[str, str]) -> SuiteStatus:
    named = {run.score: (name, run) for row in reversed(lock.rows) for name, run in row.every_run.items()}
    order = dict.fromkeys(run.score for row in lock.rows for run in row.every_run.values())
    runs = [_of_run(store, *named[key], queued) for key in order]
    counts = Counter(run.status for run in runs)
    return SuiteStatus(suite=lock.suite, counts={name: counts[name] for name in get_args(Standing)}, runs=runs)


def _of_run(store: Store, name: str, keys: RunKeys, queued: dict[str, str]) -> RunStatus:
    if store.holds("score", keys.score):
        return RunStatus(name=name, status="done")
    if keys.train is None:
        return RunStatus(name=name, status="waiting")
    folder, path = store.run(keys.train), id_file(store.work, keys.score)
    state, job = RunState.of(folder), path.read_text() if path.exists() else None
    standing: Standing
    if is_held(folder.lock) or queued.get(job or "") == "RUNNING":
        standing, detail = "running", "; ".join(filter(None, [state.place, state.line]))
    elif job in queued:
        standing, detail = "queued", state.place
    elif failure := state.failure or (not state.stage and keys.failure):
        standing, detail = "failed", failure
    else:
        standing, detail = "stopped" if state.stage else "waiting", state.place
    return RunStatus(
        name=name,
        status=standing,
        detail=detail,
        step=state.step if state.steps else None,
        steps=state.steps or None,
        seconds_left=state.seconds_left if standing == "running" else None,
        job=job if job in queued else None,
        log=store.log(keys.train) if store.log(keys.train).exists() else None,
    )
