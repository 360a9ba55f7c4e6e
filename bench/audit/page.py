"""`reports/audits/<dataset>/`: one page, with its pictures, tables and lists as files beside it."""

from pathlib import Path

from bench.audit.audit import Audit
from bench.audit.comparer import AUDIT_VERSION
from bench.audit.findings import findings
from bench.audit.summary import Nearest, Summary
from bench.data.dataset import SPLITS
from bench.files import UNPUBLISHED, check_outside, write_text
from bench.report.formats import csv_text
from bench.store.keys import digest
from bench.store.records import Store

PAGE_VERSION = 1  # raise it with any change to the page or its pictures


def write_page(audit: Audit, summary: Summary, store: Store) -> Path:
    """Returns the page. Where all that it shows is as before, and all its files are there, nothing is drawn again."""
    dataset, folder = audit.dataset, store.reports / "audits" / summary.name
    check_outside(dataset.root, folder)
    rows = [(f.kind, dataset.name_of(path), count) for f in findings(audit) for path, count in f.files.items()]
    texts = {
        ".gitignore": UNPUBLISHED,
        "audit.json": summary.model_dump_json(indent=1, exclude={"nearest"}) + "\n",
        "findings.csv": csv_text([("kind", "file", "count"), *rows]),
        "nearest.csv": csv_text([Nearest.model_fields, *(vars(row).values() for row in summary.nearest)]),
        "groups.csv": csv_text(
            [("id", "split", "scene_group")]
            + [(dataset.name_of(f.path), name, f.group) for name, s in dataset.splits.items() for f in s.frames]
        ),
    } | {f"{name}.txt": text for name, text in audit.partition.lists.items()}
    contents = [(s.labels_digest, dataset.has_images and s.images_digest) for s in dataset.splits.values()]
    key, stamp = digest([AUDIT_VERSION, PAGE_VERSION, texts, contents]), folder / ".drawn"
    if not (stamp.exists() and stamp.read_text("utf-8") == _state(key, folder)):
        _write(audit, summary, texts, folder)
        write_text(stamp, _state(key, folder))
    return folder / "index.html"


def _state(key: str, folder: Path) -> str:
    return digest([key, sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))])


def _write(audit: Audit, summary: Summary, texts: dict[str, str], folder: Path) -> None:
    from bench.audit.charts import write_charts
    from bench.audit.sheets import write_sheets
    from bench.report.html import render

    for name in SPLITS:
        (folder / f"{name}.txt").unlink(missing_ok=True)
    for name, text in texts.items():
        write_text(folder / name, text)
    write_charts(audit.dataset, summary, folder)
    write_sheets(audit, folder)
    write_text(
        folder / "index.html", render("audit.html", audit=summary, files={path.name for path in folder.iterdir()})
    )
