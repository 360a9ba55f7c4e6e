"""A commented suite file to start from, for one audited dataset."""

import os
import re
import sys
from pathlib import Path

import yaml

from bench.audit.audit import Audit
from bench.audit.findings import counted
from bench.audit.summary import Summary
from bench.errors import InputError
from bench.files import check_outside
from bench.suite.catalogue import builtin_suites
from bench.suite.choices import Choices

TEMPLATE = """\
# A suite for uav-bench. `bench list` shows the models, parts and recipes.
#
#   bench run --suite {file} --plan     # what it will take
#   bench run --suite {file} --smoke    # two steps of everything, to catch mistakes
#   bench run --suite {file}
#
# {layout} labels: {counts}.
data:
  path: {path}
{choices}

# `crops` trains on small windows at native resolution, and suits a CPU and small drones. `efpnet-paper` is the papers'
# way, on whole frames stretched to 640 px, and needs a GPU.{sizes}
recipe: crops       # or change its fields: {{base: crops, epochs: 30}}
seeds: 3            # with one, a gap between rows cannot be told from noise

# The table `comparison`. The first row is the reference. At full size: rtdetr-r18, efpnet, yolov8m, faster-rcnn.
# A slot also takes a module of your own, as in `upsample: mymod.py:Class`. `bench list MODEL` gives its contract.
models:
  - rtdetr-nano
  - efpnet-nano
  # - {{name: ours, base: rtdetr-nano, upsample: dysample}}

# The table `ablation`, of every combination of the factors.
# ablation:
#   base: rtdetr-nano
#   factors:
#     A: {{attention: hcm}}
#     B: {{upsample: dysample}}
#     C: {{neck: psft}}
"""


def starter_path(root: Path, folder: Path) -> Path:
    """Named after the dataset, but never as a built-in suite, whose results it would replace."""
    name = re.sub(r"[^\w-]+", "-", root.resolve().name).strip("-") or "suite"
    path = folder / f"{'my-' * (name.lower() in builtin_suites())}{name}.yaml"
    check_outside(root, folder)
    if path.exists() or path.is_symlink():
        raise InputError(f"{path}: is already there, and is left as it is. Rename it, or give --out another folder.")
    return path


def write_starter(audit: Audit, summary: Summary, path: Path) -> None:
    root, sizes = audit.dataset.root.absolute(), ""
    if summary.box_sizes and summary.resized_box_sizes:
        before, after = summary.box_sizes.median, summary.resized_box_sizes.median
        sizes = f" That resize takes the median box from {before:.0f} to {after:.0f} px."
    # A relative path moves with the project, unless it would have to climb out of it.
    place = Path(os.path.relpath(root, path.absolute().parent))
    text = TEMPLATE.format(
        file=path.name,
        layout=summary.layout,
        counts=", ".join(f"{counted(s.images, 'image')} in {n}{' (made)' * s.made}" for n, s in summary.splits.items()),
        path=_inline(root.as_posix() if ".." in place.parts else f"./{place.as_posix()}"),
        choices="\n".join(_choices(audit)),
        sizes=sizes,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)


def _inline(value: object) -> str:
    """As YAML on one line, whatever characters it has."""
    style = '"' if re.search(r"\\[nrxu]", repr(value)) else None
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=sys.maxsize, default_style=style)
    return text.strip()[1:-1]


def _choices(audit: Audit) -> list[str]:
    """Those that were given, and as comments those that could matter here."""
    dataset, defaults = audit.dataset, Choices().model_dump()
    offers = {
        "classes": (True, list(dataset.classes), "those to keep; or merge them, as in {drone: [uav, quadcopter]}"),
        "video_frames": (dataset.footage, defaults["video_frames"], "sampled evenly over all the videos"),
        "boxes_in": (dataset.ambiguities, "image", "or `declared`. Needed: some labels declare another image size"),
        "split": (audit.partition.made, defaults["split"], "for the splits that are made"),
    }
    given = audit.choices.model_dump(exclude_defaults=True)
    return [
        f"  {field}: {_inline(given[field])}" if field in given else f"  # {field}: {_inline(value)}    # {remark}"
        for field, (matters, value, remark) in offers.items()
        if matters or field in given
    ]
