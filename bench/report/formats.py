"""A table as CSV, booktabs LaTeX and Markdown. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Callable

from bench.report.rows import MAIN_METRICS, ResultRow, ResultTable, Spread

GAP, TICK = "\N{EN DASH}", "\N{CHECK MARK}"
HEADINGS = ("Seeds", "P", "R", "AP50", "AP50:95", "GFLOPs", "Params", "FPS")
LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would be read as options of the line break before it
    "*": "{*}",
    "±": r"$\pm$",
    GAP: "--",
    TICK: r"$\surd$",
}


def cells(table: ResultTable) -> list[list[str]]:
    """The table as people read it, headings first."""
    return [["Model", *table.factors, *HEADINGS], *(_row(table, row) for row in table.rows)]


def _row(table: ResultTable, row: ResultRow) -> list[str]:
    seeds = f"{len(row.scores)} of {row.seeds_planned}" if len(row.scores) < row.seeds_planned else str(len(row.scores))
    return [
        row.name,
        *(TICK if factor in row.factors else "" for factor in table.factors),
        seeds,
        *(_spread(row.metric(name)) for name in MAIN_METRICS),
        f"{row.cost.gflops:.{1 if row.cost.gflops >= 10 else 2}f}" if row.cost else GAP,
        f"{row.cost.params_fused:,}" if row.cost else GAP,
        f"{row.speed.fps:.1f}" if row.speed else GAP,
    ]


def _spread(spread: Spread) -> str:
    if spread.mean is None:
        return GAP
    return f"{spread.mean:.1f}" + ("" if spread.sd is None else f" ± {spread.sd:.1f}")


def as_csv(table: ResultTable) -> str:
    def cell(value: object) -> object:
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
            return f"'{value}"  # or a spreadsheet would run it as a formula
        return round(value, 6) if isinstance(value, float) else value

    records, text = table.records(), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([records[0], *(map(cell, row.values()) for row in records)])
    return text.getvalue()


def _escaped(table: ResultTable, escape: Callable[[str], str]) -> tuple[str, list[list[str]], str]:
    return escape(table.title), [list(map(escape, row)) for row in cells(table)], escape(" ".join(table.notes()))


def as_markdown(table: ResultTable) -> str:
    title, (headings, *rows), notes = _escaped(table, lambda text: re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text))
    rule = [":--", *[":-:"] * len(table.factors), *["--:"] * len(HEADINGS)]
    lines = [f"| {' | '.join(row)} |" for row in (headings, rule, *rows)]
    return "\n".join([f"**{title}**", "", *lines, "", notes, ""])


def as_latex(table: ResultTable) -> str:
    title, (headings, *rows), notes = _escaped(table, lambda text: text.translate(str.maketrans(LATEX)))
    rows = [[re.sub(r" \$\\pm\$ ([\d.]+)$", r"{\\tiny$\\pm$\1}", cell) for cell in row] for row in rows]
    first = 1 if table.factors else 0  # an ablation's ticks say what its names would, and a page is narrow
    columns = "l" + "c" * len(table.factors) + "r" * len(HEADINGS)
    label = re.sub("[^A-Za-z0-9]+", "-", f"{table.lock.suite}-{table.name}")
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{title}.}}",
        rf"\label{{tab:{label}}}",
        r"\smallskip",
        rf"\begin{{tabular}}{{{columns[first:]}}}",
        r"\toprule",
        " & ".join(headings[first:]) + r" \\",
        r"\midrule",
        *(" & ".join(row[first:]) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\par\medskip\parbox{{\linewidth}}{{\scriptsize {notes}}}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""])
