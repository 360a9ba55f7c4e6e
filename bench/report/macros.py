"""Every figure of a suite as a LaTeX command, so that numbers in prose follow the records."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from bench.report.cells import gflops_text, interval_text, signed
from bench.report.latex import latex_text
from bench.report.rows import ResultRow, ResultTable
from bench.stats.verdicts import Gap

DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
METRICS = {"precision": "Precision", "recall": "Recall", "ap50": "ApFifty", "ap": "Ap", "ap_small": "ApSmall"}
HEADER = """\
% The figures of one suite, for prose: \\input this file in the preamble. A command is its suite, table, row and
% figure, with digits spelt out. A figure that is not measured prints as ??, and one from a smoke test says so.
"""


def _word(text: str) -> str:
    """As a command's name may have it: in ASCII letters."""
    parts = re.findall("[A-Za-z]+|[0-9]", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode())
    return "".join(DIGITS[int(part)] if part.isdigit() else part[0].upper() + part[1:] for part in parts)


def _of_gap(prefix: str, gap: Gap) -> Iterator[tuple[str, str | None]]:
    yield f"{prefix}Diff", None if gap.value is None else signed(gap.value)
    yield f"{prefix}Interval", interval_text(gap) or None
    yield f"{prefix}Verdict", gap.verdict


def _of_row(table: ResultTable, row: ResultRow) -> Iterator[tuple[str, str | None]]:
    yield "Seeds", str(len(row.scores))
    for metric, name in METRICS.items():
        spread = row.metric(metric)
        for suffix, value in (("", spread.mean), ("Sd", spread.sd)):
            yield name + suffix, None if value is None else f"{value:.1f}"
    for metric, gaps in table.differences.items():
        yield from _of_gap(METRICS.get(metric, _word(metric)), gaps[row]) if row in gaps else ()
    yield "Gflops", gflops_text(row.cost.gflops) if row.cost else None
    yield "Params", f"{row.cost.params_fused:,}" if row.cost else None
    yield "Millions", f"{row.cost.params_fused / 1e6:.2f}" if row.cost else None
    yield "Fps", f"{row.speed.fps:.1f}" if row.speed else None
    yield "Labels", "; ".join(row.labels)


def macros(tables: Sequence[ResultTable]) -> str:
    blocks, taken = [HEADER], set[str]()
    for table in tables:
        # Rows go by the suite's own names, so that a command does not change with the dataset's folder.
        subjects = [
            (" on ".join(filter(None, [row.name, row.setting.data, row.setting.test_on])), list(_of_row(table, row)))
            for row in table.rows
        ]
        for term in table.effects[table.verdicts.metric]:
            gaps = ((METRICS.get(metric, _word(metric)), found[term]) for metric, found in table.effects.items())
            subjects.append((f"effect {' '.join(term)}", [pair for name, gap in gaps for pair in _of_gap(name, gap)]))
        for subject, figures in subjects:
            stem = (_word(table.suite) or "Suite") + _word(table.name) + (_word(subject) or "Row")
            while any(stem + name in taken for name, _ in figures):
                stem += "Again"
            taken.update(stem + name for name, _ in figures)
            lines = [rf"\newcommand{{\{stem}{name}}}{{{_value(text, table.smoke)}}}" for name, text in figures]
            blocks.append("\n".join([f"% {table.name}: {latex_text(subject)}", *lines, ""]))
    return "\n".join(blocks)


def _value(text: str | None, smoke: bool) -> str:
    if text is None:
        return r"\textbf{??}"
    return re.sub(r"-(?=\d)", r"\\ensuremath{-}", latex_text(text)) + " (smoke)" * smoke
