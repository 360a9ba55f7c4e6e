"""A table beside the paper's: published, measured by the paper's own definitions, and their difference."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from bench.report.formats import GAP, Sheet
from bench.report.notes import GAPS, by_row
from bench.report.rows import ResultRow, ResultTable
from bench.store.lock import LockedCitation, PublishedFigure

LINES = ("published", "measured", "difference")


@dataclass(frozen=True)
class Pair:
    figure: PublishedFigure
    measured: float | None

    @property
    def published(self) -> float:
        digits = self.figure.printed.replace(",", "")
        return float(digits) if "." in digits else int(digits)

    @property
    def difference(self) -> float | None:
        """None for speed, which differs with the hardware."""
        comparable = self.figure.definition.is_count or self.figure.definition.is_accuracy
        return self.measured - self.published if comparable and self.measured is not None else None

    def texts(self) -> tuple[str, str, str]:
        """To the paper's last digit."""
        if self.measured is None:
            return self.figure.printed, GAP, GAP
        digits = len(self.figure.printed.partition(".")[2])
        gap = round(round(self.measured, digits) - self.published, digits)
        difference = "" if self.difference is None else f"{gap:+,.{digits}f}" if gap else "0"
        return self.figure.printed, f"{self.measured:,.{digits}f}", difference


def _pair(row: ResultRow, column: str) -> Pair | None:
    figure = row.published.figures.get(column) if row.published else None
    if figure is None:
        return None
    if figure.definition.is_count:
        cost = row.published_costs[column]
        return Pair(figure, figure.definition.count(cost) if cost else None)
    if figure.definition.is_accuracy:
        return Pair(figure, row.metric(figure.definition.measure).mean)
    return Pair(figure, row.speed.fps if row.speed else None)


def published_sheet(table: ResultTable) -> Sheet | None:
    """Of the rows that the paper has. There is no sheet if the table cites none."""
    if table.citation is None:
        return None
    citation, table = table.citation, replace(table, rows=[row for row in table.rows if row.published])
    columns = [column for column in citation.columns if any(_pair(row, column) for row in table.rows)]
    data = ["Dataset"] * table.mixes_data
    return Sheet(
        label=f"{table.suite}-{table.name}-published",
        title=f"{table.title}, beside {citation.title}",
        headings=["Model", *data, "", *columns],
        alignment="l" * (2 + len(data)) + "r" * len(columns),
        groups=[_lines(table, row, columns) for row in table.rows] if columns else [],
        notes=list(_notes(table, citation, columns)),
        whole_groups=True,
        records=[_record(row, citation, columns) for row in table.rows],
    )


def _lines(table: ResultTable, row: ResultRow, columns: list[str]) -> list[list[str]]:
    texts = [pair.texts() if (pair := _pair(row, column)) else ("", "", "") for column in columns]
    short = "".join(f"+{factor}" for factor in row.factors)  # the first row names the base, and a page is narrow
    names = [short or row.name, *[row.data] * table.mixes_data]
    return [
        [*(name * (index == 0) for name in names), line, *(text[index] for text in texts)]
        for index, line in enumerate(LINES)
    ]


def _record(row: ResultRow, citation: LockedCitation, columns: list[str]) -> dict[str, Any]:
    assert row.published is not None
    record: dict[str, Any] = {"model": row.name, "published_as": row.published.name, "seeds": len(row.scores)}
    for column in columns:
        pair = _pair(row, column)
        record |= {f"{column}_{line}": pair and getattr(pair, line) for line in LINES}
        record[f"{column}_definition"] = pair and str(pair.figure.definition)
    return record | {
        "source": citation.title,
        "hardware": row.speed and str(row.speed.hardware),
        "hardware_published": citation.hardware,
        "note": " ".join(filter(None, [row.published.note, row.published.accuracy_note])),
        **row.identity(),
    }


def _notes(table: ResultTable, citation: LockedCitation, columns: list[str]) -> Iterator[str]:
    yield from table.cautions
    yield from by_row(table, lambda row: row.published and row.published.accuracy_note)
    yield from by_row(table, lambda row: row.scores and row.setting.own_recipe and "own recipe.", named=True)
    if citation.note:
        yield citation.note
    pairs = {column: [pair for row in table.rows if (pair := _pair(row, column))] for column in columns}
    usual = {
        column: Counter(str(p.figure.definition) for p in pairs[column]).most_common(1)[0][0] for column in columns
    }
    if columns:
        yield f"Our figures follow the definitions that the paper's imply. {_definitions(usual)}"

    def of_row(row: ResultRow) -> str:
        assert row.published is not None
        own = {column: str(figure.definition) for column, figure in row.published.figures.items()}
        own = {column: text for column, text in own.items() if text != usual[column]}
        return " ".join(filter(None, [_definitions(own), row.published.note]))

    yield from by_row(table, of_row, named=True)
    speed = next((row.speed for row in table.rows if row.speed), None)
    if speed and any(pair.figure.definition.measure == "fps" for column in columns for pair in pairs[column]):
        theirs = citation.hardware or "hardware that the paper does not name"
        yield f"Published FPS is from {theirs}, and measured FPS from {speed.hardware}, so no difference is given."
    if any(pair.measured is None for column in columns for pair in pairs[column]):
        yield GAPS


def _definitions(by_column: dict[str, str]) -> str:
    columns: dict[str, list[str]] = {}
    for column, text in by_column.items():
        columns.setdefault(text, []).append(column)
    return " ".join(f"{', '.join(names)} {'are' if names[1:] else 'is'} {text}." for text, names in columns.items())
