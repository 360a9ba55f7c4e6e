"""What one training image shows: a whole frame, a mosaic of four, or a crop like the tiles that inference cuts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from bench.data.cache import ImageCache
from bench.data.dataset import Frame
from bench.data.images import FILL, Pixels, rescale, stretch
from bench.infer.tiling import MIN_REDUCED_SIDE, levels
from bench.suite.settings import Recipe

MIN_VISIBLE_IN_FRAME, MIN_VISIBLE_IN_CROP = 0.1, 0.5
# A target is trained on at the levels where its longer side is at most this share of a tile.
MAX_SIDE_SHARE = 0.6
MINED_SHARE = 0.7  # of the empty windows, once there are false alarms to show


class View(NamedTuple):
    pixels: Pixels  # (size, size, 3)
    corners: NDArray[np.float64]  # (N, 4) in input pixels, after the warp
    labels: NDArray[np.int64]
    warp: tuple[float, float, float] = (1, 0, 0)


def _placed(
    frame: Frame, scale: ArrayLike, offset: ArrayLike, size: ArrayLike, min_visible: float
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The targets that are still worth learning after `scale`, `offset` and clipping to the input."""
    corners = np.stack([frame.boxes[:, :2], frame.boxes[:, :2] + frame.boxes[:, 2:]], axis=1)
    corners = corners.clip(0, [frame.width, frame.height]) * scale + offset
    clipped = corners.clip(0, size)
    whole, visible = corners[:, 1] - corners[:, 0], clipped[:, 1] - clipped[:, 0]
    kept = ~frame.ignored & (visible > 2).all(1) & (visible.prod(1) > min_visible * whole.prod(1))
    return clipped[kept].reshape(-1, 4), frame.labels[kept]


def whole_frame(cache: ImageCache, index: int, recipe: Recipe, random: Generator) -> View:
    """A stretched frame, with a zoom and shift for the device to apply."""
    frame, size = cache.split.frames[index], recipe.input_size
    zoom = random.uniform(1 - recipe.zoom, 1 + recipe.zoom)
    shift = random.uniform(-recipe.shift, recipe.shift, 2)
    scale, offset = zoom * size / np.array([frame.width, frame.height]), size * ((1 - zoom) / 2 + shift)
    return View(cache[index], *_placed(frame, scale, offset, size, MIN_VISIBLE_IN_FRAME), (zoom, shift[0], shift[1]))


def four_frames(cache: ImageCache, first: int, recipe: Recipe, random: Generator) -> View:
    """A mosaic: frame `first` and three random ones, stretched and zoomed alike, round a random point."""
    size = recipe.input_size
    side = round(size * random.uniform(1 - recipe.zoom, 1 + recipe.zoom))
    meeting = size * (0.5 + random.uniform(-recipe.shift, recipe.shift, 2)) + side * random.uniform(-0.5, 0.5, 2)
    indices = random.permutation([first, *random.integers(len(cache.split), size=3)])
    pixels, placed = np.full((size, size, 3), FILL, dtype=np.uint8), []
    for index, quarter in zip(indices, np.ndindex(2, 2), strict=True):
        frame, offset = cache.split.frames[index], meeting.astype(int) - side * np.array(quarter)
        (left, top), (right, bottom) = offset.clip(0, size), (offset + side).clip(0, size)
        if left < right and top < bottom:
            shown = stretch(cache[index], side)[top - offset[1] :, left - offset[0] :]
            pixels[top:bottom, left:right] = shown[: bottom - top, : right - left]
        placed.append(_placed(frame, side / np.array([frame.width, frame.height]), offset, size, MIN_VISIBLE_IN_FRAME))
    corners, labels = zip(*placed, strict=True)
    return View(pixels, np.concatenate(corners), np.concatenate(labels))


class Spot(NamedTuple):
    """A box in a training frame: a target, or a place where the model saw one that is not there."""

    frame: int
    box: Sequence[float]  # left, top, width, height


class CropSampler:
    """Draws crops at the scales of the inference pyramid, with jitter."""

    def __init__(self, cache: ImageCache, recipe: Recipe) -> None:
        self.cache, self.recipe, self.protocol = cache, recipe, recipe.protocol
        self.frames = cache.split.frames
        self.targets = [Spot(i, box) for i, frame in enumerate(self.frames) for box in frame.boxes[~frame.ignored]]
        self.false_alarms: list[Spot] = []

    def draw(self, random: Generator) -> View:
        """One window, or a mosaic of four, which shows more targets for the same arithmetic."""
        size = self.recipe.input_size
        cells = [(0, 0, size, size)]
        if random.random() < self.recipe.mosaic:
            x, y = (size * random.uniform(0.35, 0.65, 2)).astype(int)
            cells = [(0, 0, x, y), (x, 0, size - x, y), (0, y, x, size - y), (x, y, size - x, size - y)]
        pixels = np.full((size, size, 3), FILL, dtype=np.uint8)
        corners, labels = [], []
        for left, top, width, height in cells:
            window = self._window(np.array([width, height]), random)
            pixels[top : top + window.pixels.shape[0], left : left + window.pixels.shape[1]] = window.pixels
            corners.append(window.corners + np.array([left, top, left, top]))
            labels.append(window.labels)
        return View(pixels, np.concatenate(corners), np.concatenate(labels))

    def _window(self, cell: NDArray[np.int64], random: Generator) -> View:
        jitter = (1 + self.recipe.zoom) ** random.uniform(-1, 1)
        if random.random() >= self.recipe.empty_share:
            return self._around(self.targets[random.integers(len(self.targets))], cell, jitter, random)
        if self.false_alarms and random.random() < MINED_SHARE:
            return self._around(self.false_alarms[random.integers(len(self.false_alarms))], cell, jitter, random)
        index = int(random.integers(len(self.frames)))
        frame = self.frames[index]
        pyramid = levels(self.protocol, frame.width, frame.height)
        weights = np.sqrt([len(level.corners) for level in pyramid]).cumsum()
        scale = jitter * pyramid[np.searchsorted(weights, random.random() * weights[-1])].width / frame.width
        return self._cut(index, random.random(2) * [frame.width, frame.height] - cell / scale / 2, cell, scale)

    def _around(self, spot: Spot, cell: NDArray[np.int64], jitter: float, random: Generator) -> View:
        """A window that holds `spot`, at a level that suits its size."""
        frame, (corner, sides) = self.frames[spot.frame], np.reshape(spot.box, (2, 2))
        scales = [level.width / frame.width for level in levels(self.protocol, frame.width, frame.height)]
        room = min(MAX_SIDE_SHARE * self.recipe.input_size / sides.max(), (cell / sides).min() / jitter)
        fitting = [scale for scale in scales if scale <= room] or [min(scales[-1], (cell / sides).min() / jitter)]
        suited = fitting[:1] + [scale for scale in fitting[1:] if scale * sides.max() >= 2 * MIN_REDUCED_SIDE]
        scale = jitter * suited[random.integers(len(suited))]
        return self._cut(spot.frame, corner - random.random(2) * (cell / scale - sides), cell, scale)

    def _cut(self, index: int, corner: NDArray[np.float64], cell: NDArray[np.int64], scale: float) -> View:
        """As a tile does, a window stays inside the frame. Where the frame is too small, so is the result."""
        frame = self.frames[index]
        extent = np.minimum(np.ceil(cell / scale), [frame.width, frame.height]).astype(int)
        left, top = corner.clip(0, [frame.width, frame.height] - extent).astype(int)
        size = (extent * scale).round().clip(1, cell).astype(int)
        pixels = rescale(self.cache[index][top : top + extent[1], left : left + extent[0]], *size)
        return View(pixels, *_placed(frame, size / extent, -size / extent * [left, top], size, MIN_VISIBLE_IN_CROP))
