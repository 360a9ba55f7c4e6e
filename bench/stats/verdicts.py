"""From the score records of rows to differences, effects and their verdicts."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from bench.stats.intervals import LEVEL, Arm, Estimate, difference, factorial, term_weights, terms
from bench.store.records import ScoreRecord

Verdict = Literal["better", "worse", "equivalent", "inconclusive"]
ALPHA = round(1 - LEVEL, 9)


class Seeds(NamedTuple):
    """What one row has to show."""

    scores: Sequence[ScoreRecord]
    failed: int = 0

    def values(self, metric: str) -> list[float]:
        return [value for score in self.scores if (value := getattr(score.metrics, metric)) is not None]


@dataclass(frozen=True)
class Gap:
    """A difference or an effect, in points."""

    value: float | None
    estimate: Estimate | None = None
    reason: str = ""  # why it has no interval
    p_holm: float | None = None
    verdict: Verdict | None = None


def _obstacle(rows: Sequence[Seeds], metric: str) -> Gap | None:
    """Why these rows give no difference at all."""
    if not all(row.values(metric) for row in rows):
        return Gap(None, reason="not measured")
    tests = {str((s.settings.get("labels", {}).get("test"), s.settings.get("groups"))) for r in rows for s in r.scores}
    return Gap(None, reason="scored on other labels") if len(tests) > 1 else None


def _no_interval(rows: Sequence[Seeds], metric: str) -> str:
    scores = [score for row in rows for score in row.scores]
    if any(score.smoke for score in scores):
        return "smoke test"
    if any(row.failed for row in rows):
        return "a seed failed"  # the seeds that are left are the lucky ones
    if len({score.key for score in scores}) < len(scores):
        return "the same runs"
    if not all(score.left_out for score in scores):
        return "scored by an earlier release"
    if not all(score.left_out and metric in score.left_out.figures for score in scores):
        return "one test scene has all the targets"
    return ""


def _arm(row: Seeds, metric: str) -> Arm:
    left_out = [score.left_out.figures[metric] for score in row.scores if score.left_out]
    return Arm(np.array(row.values(metric)), np.array(left_out))


def _frames(row: Seeds) -> list[int]:
    return next(score.left_out.frames for score in row.scores if score.left_out)


def compare(row: Seeds, reference: Seeds, metric: str) -> Gap:
    """`row` minus `reference`, as yet with no verdict."""
    rows = (row, reference)
    if obstacle := _obstacle(rows, metric):
        return obstacle
    value = statistics.fmean(row.values(metric)) - statistics.fmean(reference.values(metric))
    if reason := _no_interval(rows, metric) or "one seed" * (min(len(each.scores) for each in rows) < 2):
        return Gap(value, reason=reason)
    estimate = difference(_arm(row, metric), _arm(reference, metric), _frames(row))
    return Gap(value, estimate, "" if estimate else "the runs do not vary")


def effects(cells: Mapping[frozenset[str], Seeds], factors: Sequence[str], metric: str) -> dict[tuple[str, ...], Gap]:
    """Each main effect and interaction of an ablation, as yet with no verdict."""
    rows = list(cells.values())
    if obstacle := Gap(None, reason="not measured") if len(rows) != 2 ** len(factors) else _obstacle(rows, metric):
        return dict.fromkeys(terms(factors), obstacle)
    means, reason = [statistics.fmean(row.values(metric)) for row in rows], _no_interval(rows, metric)
    estimates = {}
    if not reason:
        estimates = factorial({cell: _arm(row, metric) for cell, row in cells.items()}, factors, _frames(rows[0]))
    return {
        term: Gap(
            float(np.dot(term_weights(list(cells), term), means)),
            estimates.get(term),
            "" if estimates.get(term) else reason or ("the runs do not vary" if term in estimates else "one seed"),
        )
        for term in terms(factors)
    }


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjusted so that the chance of any false finding among them is at most the level. A None is no test."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for place, (p, index) in enumerate(ranked):
        adjusted[index] = highest = min(1, max(highest, (len(ranked) - place) * p))
    return adjusted


def judged(gaps: Sequence[Gap], margin: float | None = None) -> list[Gap]:
    """With verdicts, as one family. A gap is `equivalent` only if it is shown to lie within `margin` either way."""
    estimates = [gap.estimate for gap in gaps]
    apart = holm([e.p if e else None for e in estimates])
    alike = holm([max(e.p_below(margin), e.p_above(-margin)) if e and margin else None for e in estimates])
    found = []
    for gap, p_apart, p_alike in zip(gaps, apart, alike, strict=True):
        verdict: Verdict | None = None
        if p_alike is not None and p_alike < ALPHA:
            verdict = "equivalent"
        elif p_apart is not None and gap.value is not None:
            verdict = "inconclusive" if p_apart >= ALPHA else "better" if gap.value > 0 else "worse"
        found.append(replace(gap, p_holm=p_apart, verdict=verdict))
    return found
