"""An audit in figures: what `bench data --json` prints."""

import numpy as np
from numpy.typing import NDArray

from bench.audit.audit import Audit
from bench.audit.findings import Severity, findings
from bench.audit.similarity import NEAR_DUPLICATE
from bench.data.dataset import Dataset, Split
from bench.store.documents import Stored

EXAMPLES = 5


class Closeness(Stored):
    """The similarity of a split's images to their nearest training images."""

    median: float
    p95: float
    max: float
    near_duplicates: int


class SplitSummary(Stored):
    images: int
    boxes: int  # targets: without the dropped and the ignored
    groups: int
    empty_images: int
    ignored_boxes: int
    boxes_by_class: dict[str, int]
    made: bool
    nearest_training: Closeness | None


class BoxSizes(Stored):
    """Of the square root of a box's area, in pixels. Shares are in percent."""

    p5: float
    median: float
    p95: float
    under_8: float
    under_16: float
    under_32: float


class FindingSummary(Stored):
    kind: str
    severity: Severity
    count: int
    message: str
    files: list[str]  # the first few


class Nearest(Stored):
    split: str
    image: str
    nearest_split: str
    nearest_image: str
    similarity: float


class Summary(Stored):
    name: str
    layout: str
    classes: list[str]
    frame: tuple[int, int] | None  # the commonest size
    footage: dict[str, int] | None  # the videos, frames and boxes that were there to sample from
    groups_from: str | None
    splits: dict[str, SplitSummary]
    input_size: int
    box_sizes: BoxSizes | None
    resized_box_sizes: BoxSizes | None  # with each frame stretched to `input_size` square
    findings: list[FindingSummary]
    near_duplicate_similarity: float = NEAR_DUPLICATE
    nearest: list[Nearest]


def box_sides(dataset: Dataset, stretched_to: int | None = None) -> NDArray[np.float64]:
    """(N, 2) the targets' widths and heights. To be stretched, a frame needs a known size."""
    frames = [frame for frame in dataset.frames if frame.width or not stretched_to]
    boxes = [frame.boxes[~frame.ignored, 2:] for frame in frames]
    sides = np.concatenate([np.zeros((0, 2)), *boxes])
    if not stretched_to or not frames:
        return sides
    return sides * stretched_to / np.repeat([(f.width, f.height) for f in frames], list(map(len, boxes)), axis=0)


def summarise(audit: Audit, input_size: int) -> Summary:
    dataset, name_of = audit.dataset, audit.dataset.name_of
    return Summary(
        name=dataset.name,
        layout=dataset.layout,
        classes=list(dataset.classes),
        frame=dataset.usual_frame,
        footage=dataset.footage._asdict() if dataset.footage else None,
        groups_from=dataset.groups_from,
        splits={name: _of_split(audit, name, split) for name, split in dataset.splits.items()},
        input_size=input_size,
        box_sizes=_sizes(box_sides(dataset)),
        resized_box_sizes=_sizes(box_sides(dataset, input_size)),
        findings=[
            FindingSummary(**vars(found) | {"files": [name_of(path) for path in list(found.files)[:EXAMPLES]]})
            for found in findings(audit)
        ],
        nearest=[
            Nearest(
                split=found.split,
                image=name_of(found.frame.path),
                nearest_split=found.other_split,
                nearest_image=name_of(found.other.path),
                similarity=found.similarity,
            )
            for found in audit.neighbours
        ],
    )


def _of_split(audit: Audit, name: str, split: Split) -> SplitSummary:
    classes = audit.dataset.classes
    by_class = np.bincount(np.concatenate([f.labels[~f.ignored] for f in split.frames]), minlength=len(classes))
    found = np.array([n.similarity for n in audit.neighbours if (n.split, n.other_split) == (name, "train")])
    closeness = None
    if len(found):
        median, p95, highest = np.quantile(found, [0.5, 0.95, 1]).round(6).tolist()
        closeness = Closeness(median=median, p95=p95, max=highest, near_duplicates=(found >= NEAR_DUPLICATE).sum())
    return SplitSummary(
        images=len(split),
        boxes=split.targets,
        groups=len({frame.group for frame in split.frames}),
        empty_images=sum(not len(frame.boxes) for frame in split.frames),
        ignored_boxes=sum(len(frame.boxes) for frame in split.frames) - split.targets,
        boxes_by_class=dict(zip(classes, by_class.tolist(), strict=True)),
        made=name in audit.partition.made,
        nearest_training=closeness,
    )


def _sizes(sides: NDArray[np.float64]) -> BoxSizes | None:
    if not len(sides):
        return None
    sizes = np.sqrt(sides.prod(1)).round(3)  # so that the format's rounding moves no box over a limit
    p5, median, p95 = np.quantile(sizes, [0.05, 0.5, 0.95]).tolist()
    shares = {f"under_{limit}": 100 * float((sizes < limit).mean()) for limit in (8, 16, 32)}
    return BoxSizes(p5=p5, median=median, p95=p95, **shares)
