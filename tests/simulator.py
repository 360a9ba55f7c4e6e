"""Detections of simulated recipes on simulated scenes, scored by the real scorer."""

from dataclasses import dataclass, replace

import numpy as np
from support import frame

from bench.data.dataset import Split
from bench.data.detections import Detections
from bench.measure.accuracy import Scoring
from bench.measure.left_out import blocks_of, without_each
from bench.stats.intervals import Arm

SCENE_FRAMES = [65, 28, 23, 21, 21, 20, 20, 19, 19, 18, 18, 14, 11, 10, 10, 6] + [1] * 61  # as in dut-960's test split
SCENES = np.repeat(np.arange(len(SCENE_FRAMES)), SCENE_FRAMES)
TARGET, CLUTTER = [100, 100, 16, 16], [200, 200, 16, 16]
SPLIT = Split(tuple(replace(frame([TARGET]), group=str(scene)) for scene in SCENES))
BLOCKS = blocks_of(SPLIT)
FRAMES, BOXES = np.tile(np.arange(len(SCENES)), 2), np.repeat([TARGET, CLUTTER], len(SCENES), axis=0).astype(float)


@dataclass(frozen=True)
class World:
    """The SD of each part of a target's score. Each frame also has one piece of clutter, of SD 1."""

    scene: float = 1.0
    image: float = 0.7
    recipe_scene: float = 0.1
    recipe_image: float = 0.2
    seed: tuple[float, float] = (0.16, 0.16)  # of the first recipe, and of any other
    run_scene: float = 0.2
    run_image: float = 0.4

    def logits(self, random, gains, seeds):
        """(recipes, seeds, frames and then their clutter), with new scenes and seeds."""

        def noise(scene_sd, image_sd, *shape):
            by_scene = random.normal(0, scene_sd, (*shape, len(SCENE_FRAMES)))[..., SCENES]
            return by_scene + random.normal(0, image_sd, (*shape, len(SCENES)))

        count, spreads = len(gains), np.array([self.seed[index > 0] for index in range(len(gains))])
        targets = 0.9 + noise(self.scene, self.image) + noise(self.recipe_scene, self.recipe_image, count, 1)
        targets = (
            targets + np.reshape(gains, (-1, 1, 1)) + spreads[:, None, None] * random.normal(size=(count, seeds, 1))
        )
        targets = targets + noise(self.run_scene, self.run_image, count, seeds)
        return np.concatenate([targets, noise(0.5, 0.7) + noise(0.1, 0.5, count, seeds)], axis=-1)


def scoring(logits):
    return Scoring(SPLIT, 1, Detections(FRAMES, BOXES, 1 / (1 + np.exp(-logits)), np.zeros_like(FRAMES)), 300)


def arm(runs):
    """AP50, from one recipe's (seeds, detections) logits."""
    scorings = list(map(scoring, runs))
    return Arm(np.array([s.ap50 for s in scorings]), np.array([without_each(s.rankings, BLOCKS) for s in scorings]))


def first_seeds(whole, count):
    return Arm(whole.whole[:count], whole.left_out[:count])
