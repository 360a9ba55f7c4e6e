"""A sheet as CSV, booktabs LaTeX and Markdown. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

GAP, TICK = "\N{EN DASH}", "\N{CHECK MARK}"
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


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """A table as people read it, and as `records` for programs."""

    label: str
    title: str
    headings: list[str]
    alignment: str  # l, c or r for each column. The centred ones hold an ablation's ticks
    groups: list[list[list[str]]]  # of lines that belong together
    notes: list[str]
    records: list[dict[str, Any]]

    @property
    def lines(self) -> list[list[str]]:
        return [line for group in self.groups for line in group]

    def escaped(self, escape: Callable[[str], str]) -> Self:
        groups = [[list(map(escape, line)) for line in group] for group in self.groups]
        headings, notes = list(map(escape, self.headings)), list(map(escape, self.notes))
        return replace(self, title=escape(self.title), headings=headings, groups=groups, notes=notes)


def as_csv(sheet: Sheet) -> str:
    return csv_text([list(sheet.records[0]), *(list(record.values()) for record in sheet.records)])


def csv_text(lines: Iterable[Iterable[object]]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
            return f"'{value}"  # or a spreadsheet would run it as a formula
        return round(value, 6) if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, line) for line in lines)
    return text.getvalue()


def as_markdown(sheet: Sheet) -> str:
    sheet = sheet.escaped(lambda text: re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text))
    rule = [{"l": ":--", "c": ":-:", "r": "--:"}[side] for side in sheet.alignment]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in (sheet.headings, rule, *sheet.lines))
    notes = "".join(f"- {note}\n" for note in sheet.notes)
    return "\n\n".join([f"**{sheet.title}**", *[grid] * bool(sheet.groups), notes])


def as_latex(sheet: Sheet) -> str:
    sheet = sheet.escaped(lambda text: text.translate(str.maketrans(LATEX)))
    first = int("c" in sheet.alignment)  # an ablation's ticks say what its names would, and a page is narrow

    def typeset(line: list[str]) -> str:
        cells = (re.sub(r" \$\\pm\$ ([\d.]+)$", r"{\\tiny$\\pm$\1}", cell) for cell in line[first:])
        return " & ".join(re.sub(r"^-(?=[\d,.]+$)", "$-$", cell) for cell in cells) + r" \\"

    tabular = [
        rf"\begin{{tabular}}{{{sheet.alignment[first:]}}}",
        r"\toprule",
        typeset(sheet.headings),
        r"\midrule",
        "\n\\addlinespace[2pt]\n".join("\n".join(map(typeset, group)) for group in sheet.groups),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{sheet.title}.}}",
        rf"\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', sheet.label)}}}",
        r"\smallskip",
        *(tabular if sheet.groups else ()),
        rf"\par\medskip\parbox{{\linewidth}}{{\scriptsize {' '.join(sheet.notes)}}}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""])
