"""A sheet as CSV and Markdown. Users' text stays text in each."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

GAP, TICK = "\N{EN DASH}", "\N{CHECK MARK}"


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """A table as people read it, and as `records` for programs."""

    label: str
    title: str
    headings: list[str]
    alignment: str  # for each column l, r, c for an ablation's ticks, or p for a paragraph
    groups: list[list[list[str]]]  # of lines that belong together
    notes: list[str]
    records: list[dict[str, Any]]
    bold: frozenset[tuple[int, int]] = frozenset()  # the line and column of each such cell
    whole_groups: bool = False  # a group's lines mean nothing apart

    @property
    def lines(self) -> list[list[str]]:
        return [line for group in self.groups for line in group]

    def escaped(self, escape: Callable[[str], str], bold: str, cell: Callable[[str], str] = str) -> Self:
        """`cell` typesets a cell once it is escaped, and `bold` has a `%s` for one."""
        numbers = itertools.count()

        def typeset(number: int, line: list[str]) -> list[str]:
            return [(bold if (number, i) in self.bold else "%s") % cell(escape(text)) for i, text in enumerate(line)]

        groups = [[typeset(next(numbers), line) for line in group] for group in self.groups]
        headings, notes = list(map(escape, self.headings)), list(map(escape, self.notes))
        return replace(self, title=escape(self.title), headings=headings, groups=groups, notes=notes)


def as_csv(sheet: Sheet) -> str:
    return csv_text([list(sheet.records[0]), *(list(record.values()) for record in sheet.records)])


def csv_text(lines: Iterable[Iterable[object]]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
            return f"'{value}"  # or a spreadsheet would run it as a formula
        return round(value, 6) if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, line) for line in lines)
    return text.getvalue()


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def as_markdown(sheet: Sheet) -> str:
    sheet = sheet.escaped(markdown_text, "**%s**")
    rule = [{"l": ":--", "p": ":--", "c": ":-:", "r": "--:"}[side] for side in sheet.alignment]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in (sheet.headings, rule, *sheet.lines))
    notes = "".join(f"- {note}\n" for note in sheet.notes)
    return "\n\n".join([f"**{sheet.title}**", *[grid] * bool(sheet.groups), notes])
