"""Figures as text, the same in every table and sentence."""

from typing import Any

from bench.report.formats import GAP
from bench.report.rows import ResultRow, ResultTable, Spread
from bench.stats.verdicts import Gap


def spread_text(spread: Spread) -> str:
    if spread.mean is None:
        return GAP
    return f"{spread.mean:.1f}" + ("" if spread.sd is None else f" ± {spread.sd:.1f}")


def gflops_text(gflops: float) -> str:
    return f"{gflops:.{1 if gflops >= 10 else 2}f}"


def seeds_text(row: ResultRow) -> str:
    done = f"{len(row.scores)} of {len(row.runs)}" if len(row.scores) < len(row.runs) else str(len(row.scores))
    return done + f", {row.seeds.failed} failed" * bool(row.seeds.failed)


def interval_text(gap: Gap) -> str:
    """An end that would round to zero gets more digits, so that it shows which side it is on."""
    ends = gap.estimate.interval if gap.estimate else ()
    return f"[{', '.join(f'{end:.{1 if abs(end) >= 0.05 else 3}f}' for end in ends)}]" if ends else ""


def signed(value: float) -> str:
    return f"{value:+z.1f}"


def gap_text(gap: Gap) -> str:
    return GAP if gap.value is None else f"{signed(gap.value)} {interval_text(gap)}".strip()


def verdict_text(gap: Gap) -> str:
    return gap.verdict or GAP


def gap_columns(metric: str, gap: Gap | None) -> dict[str, Any]:
    """For a CSV file."""
    gap = gap or Gap(None)
    low, high = gap.estimate.interval if gap.estimate else (None, None)
    figures = {"diff": gap.value, "low": low, "high": high, "p": gap.estimate and gap.estimate.p, "p_holm": gap.p_holm}
    return {f"{metric}_{name}": value for name, value in (figures | {"verdict": gap.verdict}).items()}


def names_of(table: ResultTable, row: ResultRow) -> list[str]:
    """The cells under `name_headings`."""
    return [row.name + row.marks, *[row.data] * table.mixes_data]


def name_headings(table: ResultTable) -> list[str]:
    return ["Model", *["Dataset"] * table.mixes_data]
