import numpy as np
import pytest

from bench.stats.turns import steady_times


def timing(random, ratio, rounds=60):
    """Two calls and a short third, on a machine with slow spells, jitter and the odd stall."""
    spells = 1 + 0.4 * (np.cumsum(random.random(rounds) < 0.1) % 2)[:, None]
    stalls = 1 + (random.random((rounds, 3)) < 0.03)
    return np.array([ratio, 1, 0.05]) * spells * stalls * random.lognormal(0, 0.02, (rounds, 3))


@pytest.mark.parametrize("ratio", [1, 1.5])
def test_a_ratios_interval_holds_the_truth_through_drift(ratio, monkeypatch):
    monkeypatch.setattr("bench.stats.turns.RESAMPLES", 200)
    random = np.random.default_rng(0)
    found = [steady_times(timing(random, ratio)).ratio(0, 1) for _ in range(100)]
    assert sum(each.low <= ratio <= each.high for each in found) >= 88
    assert max(abs(each.value / ratio - 1) for each in found) < 0.02 and max(each.error for each in found) < 0.03


def test_without_drift_the_times_are_the_medians():
    times = np.random.default_rng(0).lognormal(np.log([30, 5]), 0.02, (200, 2))
    np.testing.assert_allclose(steady_times(times).medians, np.median(times, axis=0), rtol=0.005)
