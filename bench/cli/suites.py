"""The commands that work on a suite."""

import functools
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bench.cli.options import Data, Device, Jobs, Json, Out, Read, Runtimes, Seeds, Set, SuiteName, Tables
from bench.errors import RunError


def run(
    suite: SuiteName,
    data: Data = None,
    out: Out = Path(),
    table: Tables = None,
    seeds: Seeds = None,
    set_: Set = None,
    read: Read = None,
    runtime: Runtimes = None,
    only: Annotated[
        list[str] | None, Option(metavar="STAGES", help="Of train,infer,score,cost,speed,pictures.")
    ] = None,
    device: Device = "auto",
    jobs: Jobs = None,
    plan: Annotated[bool, Option("--plan", help="List the work, its time and its disk, and stop.")] = False,
    smoke: Annotated[bool, Option("--smoke", help="Two steps of every model, through to the tables.")] = False,
    executor: Annotated[str, Option(help="local or slurm.")] = "local",
    partition: Annotated[str | None, Option(help="For Slurm. By default the cluster's.")] = None,
    time: Annotated[str | None, Option(help="For Slurm: a job's limit, after which it is requeued. 4:00:00.")] = None,
    gpus: Annotated[str | None, Option(help="For Slurm: 0, 1 or a type, as in a100:1. 1 if there are any.")] = None,
    cpus: Annotated[int | None, Option(help="For Slurm: a job's cores. 1, or 8 with a GPU.")] = None,
    slurm: Annotated[
        list[str] | None, Option(metavar="OPTION=VALUE", help="Another option of sbatch, such as account=lab.")
    ] = None,
    json: Json = False,
) -> None:
    """Do everything that a suite is missing, then write its report."""
    from bench.cli import show
    from bench.execute.command import Executor
    from bench.execute.estimate import outlook
    from bench.execute.plan import make_plan
    from bench.execute.progress import console
    from bench.slurm.options import Slurm, parse_extra
    from bench.store.records import Store
    from bench.suite.choices import parse_choices
    from bench.suite.expand import load_suite, parse_overrides

    loaded = load_suite(suite, parse_overrides(set_ or ()), seeds, parse_choices(read or ()), runtime or ())
    store = Store.at(out)
    options = Slurm(partition=partition, time=time, gpus=gpus, cpus=cpus, extra=parse_extra(slurm or ()))
    chosen = Executor.choose(executor, options, device, store, console())
    plan_on = functools.partial(
        make_plan,
        loaded,
        store,
        data=data or (),
        tables=table or (),
        only=only or (),
        jobs=jobs,
        smoke=smoke,
        announce=show.aside,
    )
    if plan:
        return show.plan(outlook(plan_on(chosen.machine)), json)
    try:
        written, failures = chosen.carry_out(plan_on)
    except KeyboardInterrupt:
        again = "The jobs go on, and the same command follows them" if chosen.cluster else "The same command resumes"
        show.aside(f"Stopped. {again}.")
        raise
    show.report(written, json)
    if failures:
        raise RunError("\n".join([*map(str, failures), "The same command retries what failed."]))


def status(
    suite: Annotated[str | None, Option(metavar="NAME|FILE", help="By default every suite that has run.")] = None,
    out: Out = Path(),
    json: Json = False,
) -> None:
    """Show which runs are done, running, queued, failed or stopped."""
    from bench.cli import show
    from bench.execute.status import status

    show.status(status(suite, out=out), json)


def report(suite: SuiteName, out: Out = Path(), json: Json = False) -> None:
    """Write a suite's tables and figures from its records alone."""
    from bench.cli import show
    from bench.report.write import write_report
    from bench.store.records import Store
    from bench.suite.expand import suite_name

    show.report(write_report(Store.at(out), suite_name(suite)), json)


def compare(
    suite: SuiteName,
    a: Annotated[str, Argument(metavar="A", help="A row's name, or an ablation's factors as in A+B.")],
    b: Annotated[str, Argument(metavar="B", help="The row to subtract.")],
    table: Annotated[str | None, Option(help="The table that has them, where several could.")] = None,
    metric: Annotated[str | None, Option(help="By default that of the suite's verdicts.")] = None,
    out: Out = Path(),
    json: Json = False,
) -> None:
    """Say whether row A beats row B by more than noise."""
    from bench.cli import show
    from bench.report.explain import comparison, stored_tables

    show.comparison(comparison(stored_tables(out, suite, table), a, b, metric), json)


def explain(
    suite: SuiteName,
    table: Annotated[str, Argument()],
    row: Annotated[str, Argument()],
    out: Out = Path(),
    json: Json = False,
) -> None:
    """Show where a row's figures come from: its data, settings, runs and records."""
    from bench.cli import show
    from bench.report.explain import explanation, find_row, stored_tables

    show.explanation(explanation(*find_row(stored_tables(out, suite, table), row)), json)


def check(
    suite: SuiteName,
    baseline: Annotated[Path, Option(metavar="FILE", help="The figures to hold, as JSON or YAML.")],
    update: Annotated[bool, Option("--update", help="Write today's figures into the baseline.")] = False,
    records: Annotated[bool, Option("--records", help="Check the stored records, and train nothing.")] = False,
    junit: Annotated[Path | None, Option(metavar="FILE", help="By default reports/<suite>/check/junit.xml.")] = None,
    summary: Annotated[Path | None, Option(metavar="FILE", help="By default reports/<suite>/check/summary.md.")] = None,
    data: Data = None,
    out: Out = Path(),
    table: Tables = None,
    seeds: Seeds = None,
    set_: Set = None,
    read: Read = None,
    only: Annotated[list[str] | None, Option(metavar="STAGES", help="Of cost,speed,score.")] = None,
    device: Device = "auto",
    jobs: Jobs = None,
    json: Json = False,
) -> None:
    """Train a suite afresh, and fail if its figures are not those of a baseline."""
    from bench.cli import show
    from bench.execute.machine import find_machine
    from bench.execute.progress import console
    from bench.gate.check import Gate
    from bench.store.records import Store
    from bench.suite.choices import parse_choices
    from bench.suite.expand import load_suite, parse_overrides

    gate = Gate(
        suite=load_suite(suite, parse_overrides(set_ or ()), seeds, parse_choices(read or ())),
        store=Store.at(out),
        machine=find_machine(device),
        data=data or (),
        tables=table or (),
        only=only or (),
        jobs=jobs,
        records=records,
        output=console(),
    )
    checks = gate.update(baseline) if update else gate.check(baseline)
    show.checks(gate.publish(checks, junit, summary), json)
    if not all(each.passed for each in checks):
        raise typer.Exit(1)
