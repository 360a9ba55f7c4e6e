"""The `bench` command. Each subcommand imports what it needs, so that help is instant."""

import io
import signal
import sys

import typer

from bench.cli import datasets, models, suites, trained
from bench.errors import InputError, RunError, is_full_disk

app = typer.Typer(
    help="Train, score, count and time small-drone detectors one way, and write the tables of a paper.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    suites.run,
    suites.status,
    suites.report,
    suites.compare,
    suites.explain,
    suites.check,
    trained.predict,
    trained.export,
    datasets.data,
    datasets.init,
    datasets.score,
    models.cost,
    models.speed,
):
    app.command()(command)
app.command("list")(models.list_)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console can show a tick, or a model's name
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it stops as Ctrl-C does
    try:
        app(prog_name="bench")
    except (InputError, RunError, OSError) as error:
        full = "The disk is full. Make room, and the same command goes on from what is saved."
        print(full if is_full_disk(error) else error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
