"""An ablation's main effects and interactions."""

from collections.abc import Iterator, Sequence
from typing import Any

from bench.report.cells import gap_columns, gap_text, verdict_text
from bench.report.details import detail_sheet
from bench.report.formats import Sheet
from bench.report.notes import by_row, how_judged, scenes
from bench.report.rows import METRIC_NAMES, ResultTable
from bench.stats.intervals import noise_is_from_interactions

INTERACTIONS_AS_NOISE = (
    "With too few seeds to show their spread, the interactions are assumed to be nothing but noise, and stand for it."
)


def term_name(table: ResultTable, term: Sequence[str]) -> str:
    return f"{term[0]} ({table.factors[term[0]]})" if len(term) == 1 else " \N{MULTIPLICATION SIGN} ".join(term)


def assumes_no_interactions(table: ResultTable) -> bool:
    judged = any(gap.verdict for gap in table.effects[table.verdicts.metric].values())
    return judged and noise_is_from_interactions([len(row.scores) for row in table.rows])


def effects_sheet(table: ResultTable) -> Sheet | None:
    effects, own, mains = table.effects, table.effects[table.verdicts.metric], len(table.factors)
    if all(gap.value is None for gap in own.values()):
        return None
    lines, records, bold = [], [], set()
    for number, term in enumerate(own):
        line = [term_name(table, term)]
        record: dict[str, Any] = {"effect": " x ".join(term), "kind": "main" if number < mains else "interaction"}
        for metric, gaps in effects.items():
            if gaps[term].verdict == "better":
                bold |= {(number, len(line)), (number, len(line) + 1)}
            line += [gap_text(gaps[term]), verdict_text(gaps[term]) if number < mains else ""]
            record |= gap_columns(metric, gaps[term])
        record["assumption"] = "no interactions" if assumes_no_interactions(table) else None
        lines.append(line)
        records.append(record | table.rows[0].identity())
    return detail_sheet(
        table,
        "effects",
        headings=["Effect", *(text for metric in effects for text in (METRIC_NAMES[metric], "Verdict"))],
        alignment="l" + "rl" * len(effects),
        groups=[group for group in (lines[:mains], lines[mains:]) if group],
        bold=frozenset(bold),
        notes=list(_notes(table)),
        records=records,
    )


def _notes(table: ResultTable) -> Iterator[str]:
    gaps = list(table.effects[table.verdicts.metric].values())
    yield "A main effect is the mean of the rows with the change minus the mean of those without."
    if len(table.factors) > 1:
        yield "An interaction of two is half of what one factor's effect gains when the other is on."
    if judged := sum(gap.verdict is not None for gap in gaps):
        yield how_judged(table, judged)
        yield from by_row(table, scenes)
    else:
        yield f"No verdict ({gaps[0].reason})."
    if assumes_no_interactions(table):
        yield INTERACTIONS_AS_NOISE
