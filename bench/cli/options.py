"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
ENGINES = "eager, fused, cuda-graphs, onnxruntime or openvino; or with a precision, as in fused-fp32."
Runtimes = Annotated[list[str] | None, Option(metavar="NAMES", help=f"Of {ENGINES}")]
Jobs = Annotated[int | None, Option(help="Runs side by side. By default one a GPU, or one a core.")]
Size = Annotated[int, Option(help="The input's side in pixels, a multiple of 32.")]
