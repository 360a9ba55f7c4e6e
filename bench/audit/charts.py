"""An audit's charts: the sizes of boxes, and how close held-out images are to the training images."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from bench.audit.summary import BoxSizes, Summary, box_sides
from bench.data.dataset import Dataset
from bench.report.style import COLOURS, STYLE, save_figure

SMALL = 32  # COCO's limit
BINS_PER_OCTAVE = 4


def write_charts(dataset: Dataset, summary: Summary, folder: Path) -> None:
    with matplotlib.rc_context(STYLE):
        save_figure(_sizes(dataset, summary), folder, "sizes")
        save_figure(_closeness(summary), folder, "nearest")


def _sizes(dataset: Dataset, summary: Summary) -> Figure | None:
    """Width against height, darker where there are more boxes, as in Figure 8 of EFPNet's paper."""
    size = summary.input_size
    panels: list[tuple[str, BoxSizes, np.ndarray]] = [
        (title, sizes, box_sides(dataset, side).clip(1))
        for title, sizes, side in (
            ("As labelled", summary.box_sizes, None),
            (f"In a frame stretched to {size} x {size}", summary.resized_box_sizes, size),
        )
        if sizes
    ]
    if not panels:
        return None
    octaves = np.ceil(np.log2(max(2 * SMALL, *(sides.max() for *_, sides in panels))))
    # Below 8 px whole pixels are wider than a bin, and would leave stripes.
    edges = np.unique(np.r_[0.9, np.round(2 ** (np.arange(octaves * BINS_PER_OCTAVE + 1) / BINS_PER_OCTAVE)) + 0.5])
    counts = [np.histogram2d(sides[:, 1], sides[:, 0], edges)[0] for *_, sides in panels]
    norm, plain = LogNorm(0.4, max(10, np.max(counts))), FuncFormatter(lambda value, _: f"{value:g}")
    figure = Figure(figsize=(0.8 + 3.4 * len(panels), 3.9), layout="constrained")
    row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, sizes, _), cells in zip(row, panels, counts, strict=True):
        mesh = axes.pcolormesh(edges, edges, np.ma.masked_equal(cells, 0), cmap="Blues", norm=norm)
        axes.plot([edges[0], SMALL, SMALL], [SMALL, SMALL, edges[0]], "--", color=COLOURS[4], linewidth=1)
        axes.set(xscale="log", yscale="log", xlabel="Width, px", aspect="equal")
        axes.set_title(f"{title}\nmedian {sizes.median:.0f} px, {sizes.under_32:.0f}% under {SMALL} px", fontsize=9)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set(major_locator=LogLocator(2, numticks=20), minor_locator=NullLocator(), major_formatter=plain)
        axes.tick_params(labelsize=7)
    row[0].set_ylabel("Height, px")
    bar = figure.colorbar(mesh, ax=row, label="Boxes", format=plain, shrink=0.8)
    bar.ax.set_ylim(bottom=1)
    bar.ax.minorticks_off()
    figure.suptitle(f"{summary.name}: the sizes of {len(panels[0][2]):,} boxes", fontsize=9)
    return figure


def _closeness(summary: Summary) -> Figure | None:
    values = {
        split: [row.similarity for row in summary.nearest if (row.split, row.nearest_split) == (split, "train")]
        for split, counts in summary.splits.items()
        if counts.nearest_training
    }
    if not values:
        return None
    figure, limit = Figure(figsize=(7.6, 3), layout="constrained"), summary.near_duplicate_similarity
    axes = figure.subplots()
    axes.hist(list(values.values()), bins=40, range=(0, 1), color=COLOURS[1 : 1 + len(values)], label=list(values))
    axes.axvspan(limit, 1, color=COLOURS[4], alpha=0.12, linewidth=0, zorder=0, label="near-duplicates")
    axes.set(xlim=(0, 1), xlabel="Similarity to the nearest training image", ylabel="Held-out images")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(frameon=False, loc="outside right center")
    axes.set_title(f"{summary.name}: how close each held-out image is to the training images", fontsize=9)
    return figure
