"""`reports/<suite>/`, from a lock file and its records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.files import write_text
from bench.report.claims import claims_sheet
from bench.report.details import classes_sheet, errors_sheet, sizes_sheet
from bench.report.effects import effects_sheet
from bench.report.explain import explanation
from bench.report.formats import Sheet, as_csv, as_markdown, markdown_text
from bench.report.html import embedded, render
from bench.report.latex import as_latex
from bench.report.macros import macros
from bench.report.measured import measured_sheet
from bench.report.methods import methods_latex, paragraphs
from bench.report.pace import pace_sheet
from bench.report.pictures import gather_pictures
from bench.report.published import published_sheet
from bench.report.rows import ResultTable, result_tables
from bench.store.lock import read_lock
from bench.store.records import Store

FORMATS = {"csv": as_csv, "tex": as_latex, "md": as_markdown}
# Each kind has a folder.
BEHIND = {
    "effects": effects_sheet,
    "sizes": sizes_sheet,
    "errors": errors_sheet,
    "classes": classes_sheet,
    "time": pace_sheet,
    "published": published_sheet,
}


@dataclass(frozen=True)
class Report:
    folder: Path
    tables: Sequence[ResultTable]
    measured: dict[str, Sheet]  # by the name of the table
    behind: dict[str, dict[str, Sheet]]  # by kind, and then by table
    claims: Sheet | None
    methods: Mapping[str, str]


def write_tables(store: Store, suite: str) -> Report:
    """All that is text, which takes no time."""
    tables, folder = result_tables(store, read_lock(store, suite)), store.reports / suite
    report = Report(folder, tables, {}, {kind: {} for kind in BEHIND}, claims_sheet(tables), paragraphs(tables))
    for table in tables:
        report.measured[table.name] = measured_sheet(table)
        _write(report.measured[table.name], folder, table.name)
        for kind, sheet_of in BEHIND.items():
            if sheet := sheet_of(table):
                report.behind[kind][table.name] = sheet
            _write(sheet, folder / kind, table.name)
    _write(report.claims, folder / "paper", "claims")
    write_text(folder / "paper/numbers.tex", macros(tables))
    write_text(folder / "paper/methods.tex", methods_latex(report.methods))
    text = "\n".join(f"**{markdown_text(names)}.** {markdown_text(text)}\n" for names, text in report.methods.items())
    write_text(folder / "paper/methods.md", text)
    return report


def write_report(store: Store, suite: str) -> Report:
    from bench.report.figures import write_figures  # matplotlib is slow to load, and a draft does without

    report = write_tables(store, suite)
    figures = write_figures(report.tables, report.folder)
    page = report.folder / "pictures/pictures.html"
    if pictures := gather_pictures(store, report.tables, page.parent):
        write_text(page, render("pictures.html", suite=suite, pictures=pictures))
    else:
        page.unlink(missing_ok=True)
    sections = [
        {
            "name": table.name,
            "sheet": report.measured[table.name],
            "details": [sheets[table.name] for sheets in report.behind.values() if table.name in sheets],
            "figures": {name: embedded(path) for name, path in figures[table.name].items()},
            "anchors": [f"row-{number}-{line + 1}" for line in range(len(table.rows))],
            "rows": [explanation(table, row) for row in table.rows],
        }
        for number, table in enumerate(report.tables, start=1)
    ]
    has_pictures = any(table.pictures and any(row.scores for row in table.rows) for table in report.tables)
    content = {"sections": sections, "claims": report.claims, "methods": report.methods, "has_pictures": has_pictures}
    write_text(report.folder / "index.html", render("report.html", suite=suite, **content))
    return report


def _write(sheet: Sheet | None, folder: Path, name: str) -> None:
    """With no sheet, remove the files of an earlier one."""
    for suffix, as_text in FORMATS.items():
        if sheet is None:
            (folder / f"{name}.{suffix}").unlink(missing_ok=True)
        else:
            write_text(folder / f"{name}.{suffix}", as_text(sheet))
