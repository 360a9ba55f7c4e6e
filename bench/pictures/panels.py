"""Drawing on test frames."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from bench.data.images import Pixels
from bench.measure.matching import Floats, Truth
from bench.measure.operating import KINDS, Outcome
from bench.report.style import COLOURS

HALO, OUTLINE = ([withStroke(linewidth=1.6, foreground=colour)] for colour in ("white", "black"))
# Told apart by line as well as colour.
BOXES: dict[str, dict[str, Any]] = {
    "found": {"color": COLOURS[1], "linestyle": "-", "path_effects": HALO},
    "missed": {"color": "#f0e442", "linestyle": (0, (2, 1)), "path_effects": OUTLINE},
    "false alarm": {"color": COLOURS[4], "linestyle": "-.", "path_effects": HALO},
}
MAX_BOXES = 150  # of one kind in one frame, since an untrained model's would hide it


def grid(title: str, rows: Sequence[str], columns: Sequence[str], shapes: Sequence[float]) -> tuple[Figure, Any]:
    """Panels of one height, with no axes. `shapes` gives each column's width as a multiple of it."""
    height = min(2.4, 9.6 / sum(shapes))
    width = max(5.5, 0.6 + height * sum(shapes))
    figure = Figure(figsize=(width, 0.75 + (height + 0.22) * len(rows)), layout="compressed")
    figure.suptitle(textwrap.fill(title, int(13 * width)), fontsize=9)
    panels = figure.subplots(len(rows), len(columns), squeeze=False, width_ratios=shapes)
    for axes in panels.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    for axes, text in zip(panels[0], columns, strict=True):
        axes.set_title(text, fontsize=8)
    for axes, text in zip(panels[:, 0], rows, strict=True):
        axes.set_ylabel(textwrap.fill(text, max(10, int(14 * height))), fontsize=8)
    return figure, panels


def window(focus: Floats, side: float, pixels: Pixels) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of a square about a box, moved and cut to stay inside the frame."""
    frame = np.array(pixels.shape[1::-1])
    sides = np.minimum(round(side), frame)
    left, top = (focus[:2] + focus[2:] / 2 - sides / 2).clip(0, frame - sides).astype(int).tolist()
    return left, top, left + int(sides[0]), top + int(sides[1])


def show(axes: Axes, values: Any, area: Sequence[int], **style: Any) -> None:
    """`values` over an area of the frame, whose pixels are the axes' coordinates."""
    left, top, right, bottom = area
    axes.imshow(values, extent=(left, right, bottom, top), **style)
    axes.set(xlim=(left, right), ylim=(bottom, top))


def with_inset(axes: Axes, pixels: Pixels, focus: Floats) -> list[Axes]:
    """The frame and, unless the focus is large, an enlargement of it in the far lower corner."""
    height, width = pixels.shape[:2]
    show(axes, pixels, (0, 0, width, height))
    left, top, right, bottom = area = window(focus, max(32, 2.5 * focus[2:].max()), pixels)
    side = 0.55 * min(width, height)
    if right - left > 0.7 * side:
        return [axes]
    corner = (0 if left + right > width else 1 - side / width, 0 if top + bottom < 1.2 * height else 1 - side / height)
    inset = axes.inset_axes((*corner, side / width, side / height), xticks=[], yticks=[])
    show(inset, pixels[top:bottom, left:right], area, interpolation="nearest")
    inset.spines[:].set(visible=True, color="white")
    axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color="white", linewidth=0.4))
    return [axes, inset]


def draw_outcome(panels: Sequence[Axes], frame: int, truth: Truth, outcome: Outcome) -> None:
    """Scores are written in the last of `panels`, where there is room."""
    found, here = outcome.detections, outcome.detections.frames == frame
    hits, alarms = here & (outcome.kinds == KINDS.index("found")), here & outcome.false_alarms
    missed = truth.boxes[(truth.frames == frame) & outcome.missed]
    for axes in panels:
        for kind, boxes in (("false alarm", found.boxes[alarms]), ("found", found.boxes[hits]), ("missed", missed)):
            for left, top, width, height in boxes[:MAX_BOXES]:
                axes.add_patch(Rectangle((left, top), width, height, fill=False, linewidth=0.9, **BOXES[kind]))
    style: dict[str, Any] = {"color": "white", "fontsize": 6, "path_effects": OUTLINE}
    for (left, top, *_), score in list(zip(found.boxes[hits | alarms], found.scores[hits | alarms], strict=True))[:5]:
        panels[-1].text(left, top, f"{score:.2f}", va="bottom", clip_on=True, **style)
    counts = f"{hits.sum()} found, {len(missed)} missed, {alarms.sum()} false"
    panels[0].set_xlabel(counts, fontsize=7, labelpad=2)


def add_legend(figure: Figure) -> None:
    handles = [Line2D([], [], linewidth=1, **style) for style in BOXES.values()]
    figure.legend(handles, list(BOXES), loc="outside lower center", ncols=len(BOXES), frameon=False)
