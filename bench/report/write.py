"""`reports/<suite>/`, from a lock file and its records."""

from dataclasses import dataclass
from pathlib import Path

from bench.files import write_text
from bench.report.figures import write_figures
from bench.report.formats import as_csv, as_latex, as_markdown
from bench.report.rows import ResultTable, result_tables
from bench.store.lock import read_lock
from bench.store.records import Store

FORMATS = {"csv": as_csv, "tex": as_latex, "md": as_markdown}


@dataclass(frozen=True)
class Report:
    folder: Path
    tables: list[ResultTable]


def write_report(store: Store, suite: str) -> Report:
    report = Report(store.reports / suite, result_tables(store, read_lock(store, suite)))
    for table in report.tables:
        for suffix, render in FORMATS.items():
            write_text(report.folder / f"{table.name}.{suffix}", render(table))
        write_figures(table, report.folder)
    return report
