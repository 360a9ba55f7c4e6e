"""The commands that work on a dataset."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bench.cli.options import Folder, Json, Out, Read


def data(
    folder: Folder,
    out: Out = Path(),
    read: Read = None,
    size: Annotated[int, Option(min=32, max=16384, help="The input's side, for box sizes after resizing.")] = 640,
    json: Json = False,
) -> None:
    """Audit a dataset: counts, box sizes, irregular labels, and leakage between its splits."""
    from bench.audit.audit import audit_dataset
    from bench.audit.page import write_page
    from bench.audit.summary import summarise
    from bench.cli import show
    from bench.store.records import Store
    from bench.suite.choices import choices_from, parse_choices

    store = Store.at(out)
    audit = audit_dataset(folder, choices_from(parse_choices(read or ())), store.work, show.aside)
    summary = summarise(audit, size)
    show.audit(summary, write_page(audit, summary, store), json)


def init(folder: Folder, out: Out = Path(), read: Read = None) -> None:
    """Write a commented suite to start from, for a dataset."""
    from bench.audit.audit import audit_dataset
    from bench.audit.starter import starter_path, write_starter
    from bench.audit.summary import summarise
    from bench.cli import show
    from bench.store.records import Store
    from bench.suite.choices import choices_from, parse_choices

    store, path = Store.at(out), starter_path(folder, out.expanduser())
    audit = audit_dataset(folder, choices_from(parse_choices(read or ())), store.work, show.aside)
    summary = summarise(audit, 640)
    write_starter(audit, summary, path)
    show.starter(summary, path)


def score(
    data: Annotated[Path, Option(metavar="DIR", help="The dataset.")],
    predictions: Annotated[Path, Option(metavar="FILE", help="A COCO results file.")],
    split: Annotated[str, Option(help="train, val or test; or all, where the folder has no splits.")] = "test",
    max_detections: Annotated[
        int | None, Option(min=1, help="The cap for each image and class: 300. On VisDrone, for each image: 500.")
    ] = None,
    first_category: Annotated[int | None, Option(help="The file's id for the first class, such as 0 or 1.")] = None,
    threshold: Annotated[
        float | None, Option(min=0, help="A score chosen on another split, for precision, recall and kinds of error.")
    ] = None,
    read: Read = None,
    out: Out = Path(),
    json: Json = False,
) -> None:
    """Score any detector's COCO results file."""
    from bench.cli import show
    from bench.execute.score_file import open_for_scoring, score_file
    from bench.store.records import Store
    from bench.suite.choices import choices_from, parse_choices

    dataset = open_for_scoring(data, choices_from(parse_choices(read or ())), Store.at(out).work, split, show.aside)
    show.scores(score_file(predictions, dataset, split, max_detections, first_category, threshold), json)
