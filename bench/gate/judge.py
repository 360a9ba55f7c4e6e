"""Today's figures against a baseline's."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bench.gate.baseline import STAGES, Baseline, Entry, Figure, Name
from bench.gate.observe import Observed

OTHER_HARDWARE_SHARE = 3  # more cores speed up the yardstick, and a narrow model far less


@dataclass(frozen=True, kw_only=True)
class Check:
    table: str
    row: str
    figure: Name
    baseline: float | None = None
    value: float | None = None
    allowed: str = ""
    passed: bool = False
    remark: str = ""


def number(figure: Name, value: float | None) -> str:
    digits = {"params": 0, "gflops": 6, "loss": 3}.get(figure, 2)
    return "none" if value is None else f"{value:,.{digits}f}"


def judge(
    baseline: Baseline, today: Sequence[Observed], stages: Collection[str], tables: Collection[str]
) -> list[Check]:
    """Of these stages and tables; with no `tables`, of all. What either side lacks fails."""
    entries = {(entry.table, entry.row): entry for entry in baseline.rows}
    observed = {(each.table, each.row): each for each in today}
    return [
        check
        for table, row in observed | entries
        if not tables or table in tables
        for check in _of_row(baseline, entries.get((table, row)), observed.get((table, row)), table, row)
        if STAGES[check.figure] in stages
    ]


def _of_row(baseline: Baseline, entry: Entry | None, today: Observed | None, table: str, row: str) -> Iterator[Check]:
    for name in STAGES:
        figure, spread = entry.figures.get(name) if entry else None, today.values.get(name) if today else None
        value = spread.mean if spread else None
        fault = _fault(name, entry, today, value)
        if figure and value is not None and not fault:
            elsewhere = name == "time_ratio" and entry and today and entry.timed_on != today.timed_on
            margin = max(figure.margin, OTHER_HARDWARE_SHARE * figure.value) if elsewhere else figure.margin
            margin = next((given for key, given in baseline.margins.items() if key == name), margin)
            passed, allowed, remark = _within(name, Figure(value=figure.value, margin=margin), value)
        else:
            passed, allowed, remark = False, "", fault
        if figure or (today and (name in ("ap50", "ap") or not today.imported)):
            held = figure.value if figure else None
            yield Check(
                table=table,
                row=row,
                figure=name,
                baseline=held,
                value=value,
                allowed=allowed,
                passed=passed,
                remark=remark,
            )


def _fault(name: Name, entry: Entry | None, today: Observed | None, value: float | None) -> str:
    stage = STAGES[name]
    if today is None:
        return "missing: the suite no longer has this row"
    if stage in today.faults:
        return today.faults[stage]
    if value is None or not math.isfinite(value):
        return "not a finite number"
    if entry is None or name not in entry.figures:
        return "missing: the baseline does not have it"
    before, now = entry.settings.get(stage, {}), today.settings.get(stage, {})
    changed = [key for key in before if before[key] != now.get(key)]
    return f"stale: its {' and '.join(changed)} changed since the baseline" if changed else ""


def _within(name: Name, held: Figure, value: float) -> tuple[bool, str, str]:
    """Whether it passes, what would, and a remark."""
    low, high = held.value - held.margin, held.value + held.margin
    change = f"{value - held.value:+,.0f}" if name == "params" else f"{value - held.value:+.3g}"
    if name in ("params", "gflops"):
        # Sums of floats may differ in their last digits between machines. One multiply-add is far more.
        same = math.isclose(value, held.value, rel_tol=1e-13)
        return same, "exactly", "" if same else f"changed by {change}"
    if name == "loss":
        fits = low <= value <= high
        return fits, f"{number(name, low)} to {number(name, high)}", "" if fits else f"changed by {change}"
    if name == "time_ratio":
        return (
            value <= high,
            f"at most {number(name, high)}",
            "" if value <= high else f"{value / held.value:.2f} times as slow",
        )
    remark = (
        f"fell by {held.value - value:.2f}" if value < low else f"rose by {value - held.value:.2f}" * (value > high)
    )
    return (
        value >= low,
        f"at least {number(name, low)}",
        remark or "any figure would pass: train for longer" * (low <= 0),
    )
