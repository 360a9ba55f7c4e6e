"""The commands that use a trained model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli.options import ENGINES, Device, Json, Out

RunName = Annotated[
    str, Argument(metavar="RUN", help="SUITE/ROW; SUITE, for its best row; a train key; or an export or its ONNX file.")
]
Seed = Annotated[int | None, Option(help="By default the seed that is best on validation.")]


def predict(
    run: RunName,
    source: Annotated[Path, Argument(metavar="SOURCE", help="An image, a video, or a folder of them.")],
    to: Annotated[Path | None, Option(metavar="DIR", help="By default under predictions/ in --out.")] = None,
    threshold: Annotated[float | None, Option(help="By default the one with the best F1 on validation.")] = None,
    draw: Annotated[bool, Option(help="Write copies with the boxes drawn.")] = True,
    runtime: Annotated[str, Option(metavar="NAME", help=f"auto, {ENGINES}")] = "auto",
    seed: Seed = None,
    out: Out = Path(),
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Detect with a trained model, and write drawn copies and JSON."""
    from bench.cli import show
    from bench.deploy import commands

    done = commands.predict(
        run, source, out=out, to=to, seed=seed, threshold=threshold, draw=draw, runtime=runtime, device=device
    )
    show.predicted(done, json)


def export(
    run: RunName,
    to: Annotated[Path | None, Option(metavar="DIR", help="By default under exports/ in --out.")] = None,
    format_: Annotated[list[str] | None, Option("--format", metavar="NAMES", help="Of onnx,coco,weights.")] = None,
    seed: Seed = None,
    out: Out = Path(),
    json: Json = False,
) -> None:
    """Write a trained model as ONNX and weights, and its predictions and truth as COCO JSON."""
    from bench.cli import show
    from bench.deploy import commands

    show.exported(commands.export(run, out=out, to=to, seed=seed, formats=format_ or ()), json)
