"""Times of calls that took turns, with the machine's drift taken out, and their intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES, BLOCKS = 1000, 20
ENDS = (2.5, 97.5)


class Ratio(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def error(self) -> float:
        return max(self.high / self.value, self.value / self.low) - 1


class Steady(NamedTuple):
    medians: NDArray[np.float64]  # (calls,)
    resampled: NDArray[np.float64]  # (RESAMPLES, calls)

    def interval(self, call: int) -> tuple[float, float]:
        low, high = np.percentile(self.resampled[:, call], ENDS)
        return low, high

    def ratio(self, first: int, second: int) -> Ratio:
        ends = np.percentile(self.resampled[:, first] / self.resampled[:, second], ENDS)
        return Ratio(self.medians[first] / self.medians[second], *ends)


def steady_times(times: NDArray[np.float64]) -> Steady:
    """Of (rounds, calls): each call's median share of its round, times the median round.

    Where a machine has a fast and a slow spell, the plain medians of two equal calls may fall in one each. Rounds are
    resampled in consecutive blocks, since neighbours are alike.
    """
    totals = times.sum(1)
    shares, length = times / totals[:, None], max(1, len(times) // BLOCKS)

    def medians(rounds: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.median(shares[rounds], axis=0) * np.median(totals[rounds])

    starts = np.random.default_rng(0).integers(len(times), size=(RESAMPLES, len(times) // length, 1))
    draws = (starts + np.arange(length)).reshape(RESAMPLES, -1) % len(times)
    return Steady(medians(np.arange(len(times))), np.array([medians(rounds) for rounds in draws]))
