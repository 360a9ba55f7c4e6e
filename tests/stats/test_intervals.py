"""Intervals and verdicts, against scipy and against sums done by hand."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bench.stats.intervals import Arm, Estimate, difference, factorial
from bench.stats.verdicts import Gap, holm, judged

FRAMES = [4] * 10
CELLS = [frozenset(on) for count in range(4) for on in itertools.combinations("ABC", count)]


def steady(values):
    """Runs whose figures do not depend on the scenes."""
    values = np.array(values, dtype=float)
    return Arm(values, np.tile(values[:, None], len(FRAMES)))


@given(st.integers(0, 2**32), st.integers(2, 6), st.integers(2, 6))
def test_without_noise_from_scenes_it_is_welchs_test(seed, first, second):
    x, y = np.split(np.random.default_rng(seed).normal(60, 3, first + second), [first])
    ours, welch = difference(steady(x), steady(y), FRAMES), stats.ttest_ind(x, y, equal_var=False)
    assert (ours.p, ours.df, *ours.interval) == pytest.approx((welch.pvalue, welch.df, *welch.confidence_interval()))


def of_scenes(scores):
    """Runs whose figure is the mean of (seeds, scenes) `scores`."""
    return Arm(scores.mean(1), (scores.sum(1, keepdims=True) - scores) / (scores.shape[1] - 1))


def test_without_noise_from_seeds_it_is_the_paired_test_over_scenes():
    x, y = np.random.default_rng(0).normal(60, 5, (2, 10))
    ours, paired = difference(of_scenes(np.stack([x, x])), of_scenes(np.stack([y, y])), FRAMES), stats.ttest_rel(x, y)
    assert (ours.p, *ours.interval) == pytest.approx((paired.pvalue, *paired.confidence_interval()))
    assert difference(of_scenes(np.stack([x, x])), of_scenes(np.stack([y, y])), [31] + [1] * 9).df == 1


def test_the_noise_of_a_run_on_a_scene_is_counted_once():
    random = np.random.default_rng(0)
    scores = random.normal(0, 1, (3000, 2, 3, 10)) + random.normal(0, 1, (3000, 2, 1, 10))
    estimates = [difference(*map(of_scenes, trial), FRAMES) for trial in scores]
    assert np.mean([each.se**2 for each in estimates]) == pytest.approx(2 * (1 / 10 + 1 / 30), rel=0.03)


@pytest.mark.parametrize("seeds", [1, 3])
def test_main_effects_are_those_of_a_regression(seeds):
    values = np.random.default_rng(0).normal(60, 3, (8, seeds))
    effects = factorial(dict(zip(CELLS, map(steady, values), strict=True)), "ABC", FRAMES)
    terms = [(), *effects]  # with one seed, the interactions are the residuals
    design = np.array([[np.prod([1 if name in cell else -1 for name in term]) for term in terms] for cell in CELLS])
    slopes, (squares,), *_ = np.linalg.lstsq(np.repeat(design, seeds, axis=0), values.ravel())
    df = 8 * seeds - len(terms)
    assert len(effects) == (3 if seeds == 1 else 7) and df == (4 if seeds == 1 else 16)
    for estimate, slope in zip(effects.values(), slopes[1:], strict=True):
        assert (estimate.value, estimate.se, estimate.df) == pytest.approx(
            (2 * slope, 2 * (squares / df / values.size) ** 0.5, df)
        )


def test_identical_runs_give_no_interval():
    assert difference(steady([0, 0]), steady([0, 0]), FRAMES) is None


def test_holms_correction():
    assert holm([0.01, None, 0.04, 0.03, 0.005]) == pytest.approx([0.03, None, 0.06, 0.06, 0.02])


def gap(value, se):
    return Gap(value, Estimate(value, se, 1000))


def test_a_verdict_needs_its_interval_and_the_correction():
    gaps = [gap(5, 1), gap(-5, 1), gap(2.1, 1), gap(0.1, 0.2), Gap(9.0, reason="one seed")]
    assert [each.verdict for each in judged(gaps)] == ["better", "worse", "inconclusive", "inconclusive", None]
    assert judged(gaps[2:3])[0].verdict == "better"


def test_equivalence_is_only_within_a_declared_margin_and_never_from_a_wide_interval():
    assert [each.verdict for each in judged([gap(0.1, 0.2), gap(0.1, 2)], 1)] == ["equivalent", "inconclusive"]
