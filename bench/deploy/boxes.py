"""The detections of one image, and a picture of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from bench.data.images import Pixels

COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#F0E442", "#CC79A7", "#D55E00", "#FFFFFF")  # all under black text
OUTWARDS = np.array([-1, -1, 1, 1])


@dataclass(frozen=True, eq=False)
class Boxes:
    """The detections of one image, best first."""

    corners: NDArray[np.float32]  # (N, 4) left, top, right and bottom, in its pixels
    scores: NDArray[np.float32]  # (N,)
    labels: NDArray[np.int64]  # (N,) indices into the detector's `classes`

    def __len__(self) -> int:
        return len(self.scores)


def drawn(pixels: Pixels, boxes: Boxes, classes: Sequence[str]) -> Image.Image:
    """Outlines lie outside their boxes, so that a drone of a few pixels stays visible. The best box is on top."""
    image, line = Image.fromarray(pixels).copy(), max(1, round(max(pixels.shape) / 640))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(7 + 4 * line)
    for corners, score, label in zip(boxes.corners[::-1], boxes.scores[::-1], boxes.labels[::-1], strict=True):
        left, top, right, bottom = (corners + line * OUTWARDS).tolist()
        colour, text = COLOURS[label % len(COLOURS)], f"{classes[label]} {score:.2f}"
        pen.rectangle((left, top, right, bottom), outline=colour, width=line)
        *_, width, height = pen.textbbox((2, 1), text, font)
        x, y = max(0, min(left, image.width - width - 2)), top - height - 2 if top > height + 2 else bottom
        pen.rectangle((x, y, x + width + 1, y + height + 1), fill=colour)
        pen.text((x + 2, y), text, "black", font)
    return image
