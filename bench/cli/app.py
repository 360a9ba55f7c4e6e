"""The `bench` command. Each subcommand imports what it needs, so that help is instant."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bench.errors import InputError, RunError

app = typer.Typer(
    help="Train, score, count and time small-drone detectors one way, and write the tables of a paper.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

SuiteName = Annotated[str, Option("--suite", metavar="NAME|FILE", help="A built-in suite, or a suite file.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where results/, reports/ and work_dirs/ are.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Classes = Annotated[int, Option(min=1, max=10_000, help="The number of classes.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="The dataset, as it was downloaded or exported.")]
Read = Annotated[
    list[str] | None,
    Option(metavar="FIELD=VALUE", help="How to read the data: classes, video_frames, boxes_in or split."),
]
Data = Annotated[
    list[str] | None, Option(metavar="[NAME=]DIR", help="The dataset, in place of the suite's; or each of several.")
]
Tables = Annotated[list[str] | None, Option(help="Only this table. May be repeated.")]
Seeds = Annotated[int | None, Option(help="How many seeds to train.")]
Set = Annotated[list[str] | None, Option("--set", metavar="FIELD=VALUE", help="Change the recipe.")]
Jobs = Annotated[int | None, Option(help="Runs side by side. By default one a GPU, or one a core.")]
Size = Annotated[int, Option(help="The input's side in pixels, a multiple of 32.")]


@app.command()
def run(
    suite: SuiteName,
    data: Data = None,
    out: Out = Path(),
    table: Tables = None,
    seeds: Seeds = None,
    set_: Set = None,
    read: Read = None,
    only: Annotated[
        list[str] | None, Option(metavar="STAGES", help="Of train,infer,score,cost,speed,pictures.")
    ] = None,
    device: Device = "auto",
    jobs: Jobs = None,
    plan: Annotated[bool, Option("--plan", help="List the work, its time and its disk, and stop.")] = False,
    smoke: Annotated[bool, Option("--smoke", help="Two steps of every model, through to the tables.")] = False,
    json: Json = False,
) -> None:
    """Do everything that a suite is missing, then write its report."""
    from bench.cli import show
    from bench.execute.estimate import outlook
    from bench.execute.launch import launch
    from bench.execute.machine import find_machine
    from bench.execute.plan import make_plan
    from bench.execute.progress import console
    from bench.store.records import Store
    from bench.suite.choices import parse_choices
    from bench.suite.expand import load_suite, parse_overrides

    planned = make_plan(
        load_suite(suite, parse_overrides(set_ or ()), seeds, parse_choices(read or ())),
        Store.at(out),
        find_machine(device),
        data=data or (),
        tables=table or (),
        only=only or (),
        jobs=jobs,
        smoke=smoke,
        announce=show.aside,
    )
    if plan:
        show.plan(outlook(planned), json)
        return
    failures = launch(planned, console())
    report(planned.lock.suite, out, json)
    if failures:
        raise RunError("\n".join([*map(str, failures), "The same command retries what failed."]))


@app.command()
def report(suite: SuiteName, out: Out = Path(), json: Json = False) -> None:
    """Write a suite's tables and figures from its records alone."""
    from bench.cli import show
    from bench.report.write import write_report
    from bench.store.records import Store
    from bench.suite.expand import suite_name

    show.report(write_report(Store.at(out), suite_name(suite)), json)


@app.command()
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


@app.command()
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


@app.command()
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


@app.command()
def data(
    folder: Folder,
    out: Out = Path(),
    read: Read = None,
    size: Annotated[int, Option(min=32, max=16384, help="The input's side, for box sizes after resizing.")] = 640,
    json: Json = False,
) -> None:
    """Audit a dataset: counts, box sizes, irregular labels, and leakage between its splits."""
    from bench.audit.audit import audit_dataset
    from bench.audit.page import write_page
    from bench.audit.summary import summarise
    from bench.cli import show
    from bench.store.records import Store
    from bench.suite.choices import choices_from, parse_choices

    store = Store.at(out)
    audit = audit_dataset(folder, choices_from(parse_choices(read or ())), store.work, show.aside)
    summary = summarise(audit, size)
    show.audit(summary, write_page(audit, summary, store), json)


@app.command()
def init(folder: Folder, out: Out = Path(), read: Read = None) -> None:
    """Write a commented suite to start from, for a dataset."""
    from bench.audit.audit import audit_dataset
    from bench.audit.starter import starter_path, write_starter
    from bench.audit.summary import summarise
    from bench.cli import show
    from bench.store.records import Store
    from bench.suite.choices import choices_from, parse_choices

    store, path = Store.at(out), starter_path(folder, out.expanduser())
    audit = audit_dataset(folder, choices_from(parse_choices(read or ())), store.work, show.aside)
    summary = summarise(audit, 640)
    write_starter(audit, summary, path)
    show.starter(summary, path)


@app.command()
def score(
    data: Annotated[Path, Option(metavar="DIR", help="The dataset.")],
    predictions: Annotated[Path, Option(metavar="FILE", help="A COCO results file.")],
    split: Annotated[str, Option(help="train, val or test; or all, where the folder has no splits.")] = "test",
    max_detections: Annotated[
        int | None, Option(min=1, help="The cap for each image and class: 300. On VisDrone, for each image: 500.")
    ] = None,
    first_category: Annotated[int | None, Option(help="The file's id for the first class, such as 0 or 1.")] = None,
    threshold: Annotated[
        float | None, Option(min=0, help="A score chosen on another split, for precision, recall and kinds of error.")
    ] = None,
    read: Read = None,
    out: Out = Path(),
    json: Json = False,
) -> None:
    """Score any detector's COCO results file."""
    from bench.cli import show
    from bench.execute.imported import open_for_scoring, score_file
    from bench.store.records import Store
    from bench.suite.choices import choices_from, parse_choices

    dataset = open_for_scoring(data, choices_from(parse_choices(read or ())), Store.at(out).work, split, show.aside)
    show.scores(score_file(predictions, dataset, split, max_detections, first_category, threshold), json)


@app.command()
def cost(
    model: Annotated[str, Argument()],
    classes: Classes = 1,
    size: Size = 640,
    unfused: Annotated[bool, Option("--unfused", help="Count the arithmetic of the model as it trains.")] = False,
    json: Json = False,
) -> None:
    """Count a model's parameters and arithmetic, in all and by part."""
    from bench.cli import show
    from bench.execute.single import cost_of

    show.cost(cost_of(model, classes, size, fused=not unfused), json)


@app.command()
def speed(
    models: Annotated[list[str], Argument()],
    classes: Classes = 1,
    size: Size = 640,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Time models in turn, eager and in fp32, on one image."""
    from bench.cli import show
    from bench.execute.machine import find_machine
    from bench.execute.single import speed_of

    machine = find_machine(device)
    show.latencies(models, speed_of(models, classes, size, machine), machine.whole.hardware, json)


@app.command("list")
def list_(json: Json = False) -> None:
    """Show the suites, models, parts and recipes."""
    from bench.cli import show

    show.listing(json)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console can show a tick, or a model's name
    try:
        app(prog_name="bench")
    except (InputError, RunError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
