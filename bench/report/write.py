"""`reports/<suite>/`, from a lock file and its records."""

from dataclasses import dataclass
from pathlib import Path

from bench.files import write_text
from bench.report.figures import write_figures
from bench.report.formats import Sheet, as_csv, as_latex, as_markdown
from bench.report.measured import measured_sheet
from bench.report.published import published_sheet
from bench.report.rows import result_tables
from bench.store.lock import read_lock
from bench.store.records import Store

FORMATS = {"csv": as_csv, "tex": as_latex, "md": as_markdown}


@dataclass(frozen=True)
class Report:
    folder: Path
    measured: dict[str, Sheet]  # by the name of the table
    published: dict[str, Sheet]


def write_report(store: Store, suite: str) -> Report:
    report = Report(store.reports / suite, {}, {})
    for table in result_tables(store, read_lock(store, suite)):
        report.measured[table.name] = measured_sheet(table)
        _write(report.measured[table.name], report.folder, table.name)
        if beside := published_sheet(table):
            report.published[table.name] = beside
        _write(beside, report.folder / "published", table.name)
        write_figures(table, report.folder)
    return report


def _write(sheet: Sheet | None, folder: Path, name: str) -> None:
    """With no sheet, remove the files of an earlier one."""
    for suffix, render in FORMATS.items():
        if sheet is None:
            (folder / f"{name}.{suffix}").unlink(missing_ok=True)
        else:
            write_text(folder / f"{name}.{suffix}", render(sheet))
