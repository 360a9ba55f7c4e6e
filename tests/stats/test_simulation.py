"""Testing the test: how often it finds a gap that is not there, and one that is."""

import itertools

import numpy as np
import pytest
from simulator import SCENE_FRAMES, SCENES, World, arm, first_seeds

from bench.stats.intervals import difference, factorial

NULLS = {
    "noisy seeds": World(),
    "models suit different scenes": World(seed=(0.03, 0.03), recipe_scene=0.4, run_scene=0.05, run_image=0.1),
    "unequal seeds": World(seed=(0.04, 0.2), recipe_scene=0.25),
    "runs suit different scenes": World(seed=(0.03, 0.03), run_scene=0.6),
}
STEADY, GAIN = World(seed=(0.05, 0.05)), 0.2
CELLS = [frozenset(on) for count in range(4) for on in itertools.combinations("ABC", count)]


def pair_rates(world, gain, trials, seeds):
    """For each count of seeds, the share of trials that name a winner: the right one, if there is any."""
    random, found, gaps = np.random.default_rng(0), [], []
    for _ in range(trials):
        arms = list(map(arm, world.logits(random, [gain, 0], max(seeds))))
        estimates = [difference(*(first_seeds(each, count) for each in arms), SCENE_FRAMES) for count in seeds]
        found.append([estimate.p < 0.05 and estimate.value * gain >= 0 for estimate in estimates])
        gaps.append([estimates[-1].value, arms[1].whole.var(ddof=1), arms[1].whole.mean()])
    gap, variance, _ = np.mean(gaps, axis=0)
    print(f"\ngap {gap:+.1f}, seed SD {variance**0.5:.1f}, scene SE {np.std(gaps, axis=0)[2]:.1f}:", np.mean(found, 0))
    return np.mean(found, axis=0)


def effect_rates(world, gain, trials, seeds):
    """(counts of seeds, factors), where A alone has `gain`."""
    random, found = np.random.default_rng(0), []
    for _ in range(trials):
        arms = list(map(arm, world.logits(random, [gain * ("A" in cell) for cell in CELLS], max(seeds))))
        cells = [{cell: first_seeds(each, count) for cell, each in zip(CELLS, arms, strict=True)} for count in seeds]
        found.append(
            [[e[(name,)].p < 0.05 for name in "ABC"] for e in (factorial(c, "ABC", SCENE_FRAMES) for c in cells)]
        )
    print("\nmain effects:", np.mean(found, axis=0).round(3).tolist())
    return np.mean(found, axis=0)


def image_bootstrap_rate(world, trials):
    """The usual way, for comparison: resample the frames, and keep the runs."""
    random, found, frames = np.random.default_rng(0), [], len(SCENES)
    for _ in range(trials):
        weights = np.tile(random.multinomial(frames, np.full(frames, 1 / frames), 100), 2)
        order = np.argsort(-world.logits(random, [0, 0], 3))
        counted = weights[:, order]
        hits = counted * (order < frames)
        precision = hits.cumsum(-1) / counted.cumsum(-1).clip(1)
        areas = (np.maximum.accumulate(precision[..., ::-1], axis=-1)[..., ::-1] * hits).sum(-1).mean(-1)
        low, high = np.quantile(areas[:, 0] - areas[:, 1], [0.025, 0.975])
        found.append(low > 0 or high < 0)
    print("\nimage bootstrap:", np.mean(found))
    return np.mean(found)


def test_false_positives_are_rare_over_the_nulls_together():
    assert np.mean([pair_rates(world, 0, 200, (2, 3)) for world in NULLS.values()]) <= 0.075


def test_a_real_gap_is_often_found():
    assert pair_rates(STEADY, GAIN, 100, (3,)) >= 0.3


@pytest.mark.parametrize("null", NULLS)
def test_the_image_bootstrap_fails_the_same_check(null):
    assert image_bootstrap_rate(NULLS[null], 40) > 0.075


@pytest.mark.slow
@pytest.mark.parametrize("null", NULLS)
def test_false_positives_are_rare_under_each_null(null):
    assert pair_rates(NULLS[null], 0, 4000, (2, 3, 5)).max() <= 0.075
    assert effect_rates(NULLS[null], 0, 1000, (1, 2)).mean(1).max() <= 0.075
    assert image_bootstrap_rate(NULLS[null], 400) > 0.075


@pytest.mark.slow
def test_power_has_a_floor():
    assert (pair_rates(STEADY, GAIN, 500, (3, 5)) >= [0.4, 0.55]).all()
    assert effect_rates(World(), GAIN, 200, (3,))[0, 0] >= 0.6
