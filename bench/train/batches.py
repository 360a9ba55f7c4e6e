"""Training batches, decided by the seed, the step and the false alarms mined so far, so that a resume is exact."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset, Sampler

from bench.data.cache import ImageCache
from bench.suite.settings import Recipe
from bench.train.views import CropSampler, View, four_frames, whole_frame
from uavdet.boxes import Targets

# The end of a run sees whole frames as inference will: the last 10 of 200 epochs, as in YOLO's own training.
MOSAIC_RUN_SHARE = 0.95


class Batch(NamedTuple):
    """Pixels as cut from the cache, what the device is to do with them, and the targets as they will then lie."""

    pixels: Tensor  # (B, size, size, 3) uint8
    warp: Tensor  # (B, 3) zoom about the centre, then shift in x and y as fractions of the input
    flip: Tensor  # (B,) bool
    colour: Tensor  # (B, 3) gains of hue, saturation and value
    targets: Targets


class Batches(Dataset[Batch]):
    """Indexed by the step of the whole run."""

    def __init__(self, cache: ImageCache, recipe: Recipe, seed: int) -> None:
        self.cache, self.recipe, self.seed = cache, recipe, seed
        self.slots = max(1, *(len(frame.boxes) for frame in cache.split.frames)) * (4 if recipe.mosaic else 1)
        self.crops = CropSampler(cache, recipe) if recipe.tiled else None

    def __len__(self) -> int:
        return self.recipe.steps(len(self.cache.split))

    def __getitem__(self, step: int) -> Batch:
        recipe, count = self.recipe, self.recipe.batch_size
        random = np.random.default_rng([self.seed, 0, step])
        views = self._views(step, random)
        flip = random.random(count) < recipe.flip
        colour = 1 + random.uniform(-1, 1, (count, 3)) * [recipe.hue, recipe.saturation, recipe.brightness]

        boxes = np.zeros((count, self.slots, 4), dtype=np.float32)
        labels = np.zeros((count, self.slots), dtype=np.int64)
        for index, view in enumerate(views):
            low, high = view.corners[:, :2] / recipe.input_size, view.corners[:, 2:] / recipe.input_size
            centres = (low + high) / 2
            if flip[index]:
                centres[:, 0] = 1 - centres[:, 0]
            boxes[index, : len(centres)] = np.concatenate([centres, high - low], axis=1)
            labels[index, : len(centres)] = view.labels
        return Batch(
            torch.from_numpy(np.stack([view.pixels for view in views])),
            torch.tensor([view.warp for view in views], dtype=torch.float32),
            torch.from_numpy(flip),
            torch.from_numpy(colour).float(),
            Targets(torch.from_numpy(boxes), torch.from_numpy(labels), torch.from_numpy(boxes[..., 2] > 0)),
        )

    def _views(self, step: int, random: Generator) -> list[View]:
        count = self.recipe.batch_size
        if self.crops is not None:
            return [self.crops.draw(random) for _ in range(count)]
        # One endless stream of shuffled passes, so that every batch is full.
        images, positions = len(self.cache.split), range(step * count, (step + 1) * count)
        indices = (_order(self.seed, position // images, images)[position % images] for position in positions)
        mosaic = self.recipe.mosaic if step < MOSAIC_RUN_SHARE * len(self) else 0
        return [
            (four_frames if mosaic and random.random() < mosaic else whole_frame)(
                self.cache, index, self.recipe, random
            )
            for index in indices
        ]


@functools.lru_cache(maxsize=2)
def _order(seed: int, lap: int, images: int) -> list[int]:
    return np.random.default_rng([seed, 1, lap]).permutation(images).tolist()


class EpochSteps(Sampler[int]):
    """The steps of the current epoch."""

    def __init__(self, steps: int) -> None:
        self.steps, self.epoch = steps, 0

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.epoch * self.steps, (self.epoch + 1) * self.steps))
