"""The commands that work on untrained models."""

from typing import Annotated

from typer import Argument, Option

from bench.cli.options import Classes, Device, Json, Runtimes, Size

MODEL = "A name, a config file, or a row such as '{base: efpnet, upsample: mine.py:Up}'."


def cost(
    model: Annotated[str, Argument(help=MODEL)],
    classes: Classes = 1,
    size: Size = 640,
    unfused: Annotated[bool, Option("--unfused", help="Count the arithmetic of the model as it trains.")] = False,
    json: Json = False,
) -> None:
    """Count a model's parameters and arithmetic, in all and by part."""
    from bench.cli import show
    from bench.execute.single import cost_of

    show.cost(cost_of(model, classes, size, fused=not unfused), json)


def speed(
    models: Annotated[list[str], Argument(help=MODEL)],
    classes: Classes = 1,
    size: Size = 640,
    runtime: Runtimes = None,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Time models in turn on one image: eager and in fp32, or on each runtime given."""
    from bench.cli import show
    from bench.execute.machine import find_machine
    from bench.execute.single import speed_of

    machine = find_machine(device)
    show.latencies(models, speed_of(models, classes, size, machine, runtime or ()), machine.whole.hardware, json)


def list_(model: Annotated[str | None, Argument(help=MODEL)] = None, size: Size = 640, json: Json = False) -> None:
    """Show the suites, models, parts and recipes; or one model's slots, with their contracts and shapes."""
    from bench.cli import listings

    if model is None:
        return listings.everything(json)
    from bench.execute.single import slots_of

    listings.slots(slots_of(model, size), json)
