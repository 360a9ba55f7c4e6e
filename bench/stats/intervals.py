"""Intervals for differences between recipes, where both the seeds and the test scenes are random."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Floats = NDArray[np.float64]
LEVEL = 0.95


@dataclass(frozen=True)
class Arm:
    """The runs of one recipe."""

    whole: Floats  # (seeds,) each run's figure on the whole test split
    left_out: Floats  # (seeds, scenes) and without each scene

    def __len__(self) -> int:
        return len(self.whole)

    @property
    def seed_squares(self) -> float:
        return float(((self.whole - self.whole.mean()) ** 2).sum())

    @property
    def scene_squares(self) -> float:
        """The noise of a run on a scene, which both the seeds' and the scenes' variances hold."""
        return float(_jackknife(self.left_out - self.left_out.mean(0)).sum())


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float
    df: float

    @property
    def interval(self) -> tuple[float, float]:
        half = self.se * float(stdtrit(self.df, (1 + LEVEL) / 2))
        return self.value - half, self.value + half

    def p_below(self, bound: float) -> float:
        """The p-value for the truth lying below `bound`. It is doubled, so that it agrees with the interval."""
        return min(1, 2 * float(stdtr(self.df, (self.value - bound) / self.se)))

    def p_above(self, bound: float) -> float:
        return min(1, 2 * float(stdtr(self.df, (bound - self.value) / self.se)))

    @property
    def p(self) -> float:
        return min(self.p_below(0), self.p_above(0))


def equal_scenes(frames: Sequence[int]) -> float:
    """How many scenes of equal size tell as much as scenes of these sizes."""
    return sum(frames) ** 2 / sum(count**2 for count in frames)


def _jackknife(left_out: Floats) -> Floats:
    return (left_out.shape[-1] - 1) * left_out.var(-1)


def _estimate(
    contrast: Arm, seed_parts: Sequence[tuple[float, float]], shared: float, frames: Sequence[int]
) -> Estimate | None:
    """`seed_parts` are variances with their degrees of freedom. None where nothing varies, so noise is unknown."""
    scenes = max(0.0, float(_jackknife(contrast.left_out[0])) - shared)
    parts = [*seed_parts, (scenes, equal_scenes(frames) - 1)]
    variance = sum(part for part, _ in parts)
    if variance < 1e-18:
        return None
    df = variance**2 / sum(part**2 / df for part, df in parts if part)
    # One scene that outweighs the rest would leave a fraction of a degree, and an interval past any bound.
    return Estimate(float(contrast.whole[0]), math.sqrt(variance), max(1.0, df))


def _contrast(arms: Sequence[Arm], weights: Sequence[float]) -> Arm:
    whole = np.dot(weights, [arm.whole.mean() for arm in arms])
    return Arm(np.array([whole]), np.dot(weights, [arm.left_out.mean(0) for arm in arms])[None])


def difference(first: Arm, second: Arm, frames: Sequence[int]) -> Estimate | None:
    """`first` minus `second`, each with two or more seeds. `frames` counts each scene's."""
    arms = (first, second)
    seed_parts = [(arm.seed_squares / (len(arm) * (len(arm) - 1)), len(arm) - 1.0) for arm in arms]
    shared = sum(arm.scene_squares / (len(arm) * (len(arm) - 1)) for arm in arms)
    return _estimate(_contrast(arms, (1, -1)), seed_parts, shared, frames)


def terms(factors: Sequence[str]) -> list[tuple[str, ...]]:
    """The main effects, and then the interactions."""
    return [term for count in range(len(factors)) for term in itertools.combinations(factors, count + 1)]


def term_weights(cells: Sequence[frozenset[str]], term: Sequence[str]) -> list[float]:
    """For a main effect, the mean of the cells with the factor minus the mean of those without."""
    return [2 * (-1) ** len(set(term) - cell) / len(cells) for cell in cells]


def noise_is_from_interactions(seeds: Sequence[int]) -> bool:
    """For the cells of a whole ablation: whether its interactions tell more of the noise than its repeated seeds."""
    return sum(seeds) - len(seeds) < len(seeds) - len(seeds).bit_length()


def factorial(
    cells: Mapping[frozenset[str], Arm], factors: Sequence[str], frames: Sequence[int]
) -> dict[tuple[str, ...], Estimate | None]:
    """The effects of a whole ablation. Where the interactions stand for the noise, they get no estimate."""
    arms = list(cells.values())
    contrasts = {term: _contrast(arms, term_weights(list(cells), term)) for term in terms(factors)}
    if noise_is_from_interactions([len(arm) for arm in arms]):
        noise = [contrasts.pop(term) for term in terms(factors) if len(term) > 1]
        df = len(noise)
        seeds = sum(float(arm.whole[0]) ** 2 for arm in noise) / df
        shared = sum(float(_jackknife(arm.left_out[0])) for arm in noise) / df
    elif df := sum(len(arm) - 1 for arm in arms):
        weight = sum((2 / len(arms)) ** 2 / len(arm) for arm in arms) / df
        seeds, shared = weight * sum(arm.seed_squares for arm in arms), weight * sum(arm.scene_squares for arm in arms)
    else:
        return {}
    return {term: _estimate(contrast, [(seeds, df)], shared, frames) for term, contrast in contrasts.items()}
