"""The Python interface."""

import functools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from bench.audit.audit import audit_dataset
from bench.audit.page import write_page
from bench.audit.summary import Summary, summarise
from bench.errors import RunError
from bench.execute.command import Executor
from bench.execute.estimate import Outlook, outlook
from bench.execute.machine import find_machine
from bench.execute.plan import make_plan
from bench.execute.progress import console
from bench.execute.score_file import open_for_scoring, score_file
from bench.execute.single import Written, cost_of, speed_of
from bench.report.explain import comparison, stored_tables
from bench.report.measured import flat_rows
from bench.slurm.options import Slurm
from bench.store.records import Cost, Store, Timed
from bench.suite.choices import choices_from
from bench.suite.expand import load_suite


def run(
    suite: str | Path,
    *,
    data: str | Path | Mapping[str, str | Path] | None = None,
    out: str | Path = ".",
    tables: str | Collection[str] = (),
    seeds: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    read: Mapping[str, Any] | None = None,
    runtimes: str | Collection[str] = (),
    only: str | Collection[str] = (),
    device: str = "auto",
    jobs: int | None = None,
    executor: Literal["local", "slurm"] = "local",
    slurm: Slurm | None = None,
    smoke: bool = False,
    quiet: bool = False,
) -> pd.DataFrame:
    """Do what `bench run` does, and return `load_results`. `overrides` and `read` are `--set` and `--read`.

    `data` is a folder or, for a suite with several datasets, a folder for each name.
    Raises InputError for bad input, and RunError, after writing the report, if a stage failed.
    """
    loaded, store, output = load_suite(suite, overrides, seeds, read, runtimes), Store.at(out), console(quiet)
    plan_on = functools.partial(
        make_plan,
        loaded,
        store,
        data=_folders(data),
        tables=tables,
        only=only,
        jobs=jobs,
        smoke=smoke,
        announce=output.print,
    )
    report, failures = Executor.choose(executor, slurm, device, store, output).carry_out(plan_on)
    if failures:
        raise RunError("\n".join(map(str, failures)))
    return load_results(report.folder.name, out=out)


def plan(
    suite: str | Path,
    *,
    data: str | Path | Mapping[str, str | Path] | None = None,
    out: str | Path = ".",
    tables: str | Collection[str] = (),
    seeds: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    read: Mapping[str, Any] | None = None,
    runtimes: str | Collection[str] = (),
    only: str | Collection[str] = (),
    device: str = "auto",
    jobs: int | None = None,
) -> Outlook:
    """What `bench run --plan` prints: each run's stages and status, and the time and disk that they will take."""
    loaded, store, machine = load_suite(suite, overrides, seeds, read, runtimes), Store.at(out), find_machine(device)
    return outlook(make_plan(loaded, store, machine, data=_folders(data), tables=tables, only=only, jobs=jobs))


def _folders(data: str | Path | Mapping[str, str | Path] | None) -> list[str | Path]:
    if isinstance(data, Mapping):
        return [f"{name}={folder}" for name, folder in data.items()]
    return [] if data is None else [Path(data)]


def score(
    data: str | Path,
    predictions: str | Path,
    *,
    split: str = "test",
    threshold: float | None = None,
    max_detections: int | None = None,
    first_category: int | None = None,
    read: Mapping[str, Any] | None = None,
    out: str | Path = ".",
) -> dict[str, Any]:
    """What `bench score --json` prints, for any detector's COCO results file."""
    dataset = open_for_scoring(Path(data).expanduser(), choices_from(read), Store.at(out).work, split, lambda _: None)
    return score_file(Path(predictions).expanduser(), dataset, split, max_detections, first_category, threshold)


def cost(model: Written, *, classes: int = 1, size: int = 640, fused: bool = True) -> Cost:
    """What `bench cost` prints. `model` is a name, a config file, or a mapping of `base` and slots."""
    return cost_of(model, classes, size, fused)


def speed(
    *models: Written, classes: int = 1, size: int = 640, runtimes: str | Collection[str] = (), device: str = "auto"
) -> list[Timed]:
    """What `bench speed` prints, model by model and then by runtime."""
    return speed_of(models, classes, size, find_machine(device), runtimes)


def audit_data(
    data: str | Path, *, out: str | Path = ".", read: Mapping[str, Any] | None = None, size: int = 640
) -> Summary:
    """Do what `bench data` does. The result's fields are the keys of its JSON."""
    store = Store.at(out)
    audit = audit_dataset(Path(data).expanduser(), choices_from(read), store.work)
    summary = summarise(audit, size)
    write_page(audit, summary, store)
    return summary


def compare(
    suite: str | Path, a: str, b: str, *, out: str | Path = ".", table: str | None = None, metric: str | None = None
) -> dict[str, Any]:
    """What `bench compare --json` prints: row `a` minus row `b`, with its interval and verdict."""
    return comparison(stored_tables(out, suite, table), a, b, metric)


def load_results(suite: str | Path, *, out: str | Path = ".") -> pd.DataFrame:
    """A row for each row of the suite's tables: the columns of the CSV files, and `table`. Gaps are NaN."""
    tables = stored_tables(out, suite)
    rows = [row | {"table": table.name} for table in tables for row in flat_rows(table)]
    return pd.DataFrame(
        [{name: float("nan") if value is None else value for name, value in row.items()} for row in rows]
    )
