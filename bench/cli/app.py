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
Size = Annotated[int, Option(help="The input's side in pixels, a multiple of 32.")]


@app.command()
def run(
    suite: SuiteName,
    data: Annotated[
        list[str] | None, Option(metavar="[NAME=]DIR", help="The dataset, in place of the suite's; or each of several.")
    ] = None,
    out: Out = Path(),
    table: Annotated[list[str] | None, Option(help="Run only this table. May be repeated.")] = None,
    seeds: Annotated[int | None, Option(help="How many seeds to train.")] = None,
    set_: Annotated[list[str] | None, Option("--set", metavar="FIELD=VALUE", help="Change the recipe.")] = None,
    only: Annotated[list[str] | None, Option(metavar="STAGES", help="Of train,infer,score,cost,speed.")] = None,
    device: Device = "auto",
    jobs: Annotated[int | None, Option(help="Runs side by side. By default one a GPU, or one a core.")] = None,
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
    from bench.suite.expand import load_suite, parse_overrides

    planned = make_plan(
        load_suite(suite, parse_overrides(set_ or ()), seeds),
        Store.at(out),
        find_machine(device),
        data=data or (),
        tables=table or (),
        only=only or (),
        jobs=jobs,
        smoke=smoke,
    )
    if plan:
        show.plan(outlook(planned), json)
        return
    failures = launch(planned, console())
    report(planned.lock.suite, out, json)
    if failures:
        raise RunError("\n".join([*failures, "The same command retries what failed."]))


@app.command()
def report(suite: SuiteName, out: Out = Path(), json: Json = False) -> None:
    """Write a suite's tables and figures from its records alone."""
    from bench.cli import show
    from bench.report.write import write_report
    from bench.store.records import Store
    from bench.suite.expand import suite_name

    show.report(write_report(Store.at(out), suite_name(suite)), json)


@app.command()
def score(
    data: Annotated[Path, Option(metavar="DIR", help="The dataset.")],
    predictions: Annotated[Path, Option(metavar="FILE", help="A COCO results file.")],
    split: Annotated[str, Option(help="train, val or test.")] = "test",
    max_detections: Annotated[int, Option(min=1, help="The cap for each image and class.")] = 300,
    first_category: Annotated[int | None, Option(help="The file's id for the first class, such as 0 or 1.")] = None,
    json: Json = False,
) -> None:
    """Score any detector's COCO results file."""
    from bench.cli import show
    from bench.data.predictions import read_predictions
    from bench.data.read import read_dataset
    from bench.measure import accuracy

    dataset = read_dataset(data)
    for cause, count in dataset.irregularities.items():
        print(f"{data}: {cause}: {count}", file=sys.stderr)
    found = read_predictions(predictions, dataset, split, first_category)
    metrics, _ = accuracy.score(dataset.split(split), len(dataset.classes), found, max_detections)
    counts = {"images": len(dataset.split(split)), "targets": dataset.split(split).targets, "detections": len(found)}
    show.figures(metrics.model_dump(exclude={"precision", "recall"}) | counts, json)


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
