"""The tables behind a table: AP by size and class, and the kinds of error."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from bench.report.cells import name_headings, names_of, spread_text
from bench.report.formats import Sheet
from bench.report.notes import by_row, failures, leak
from bench.report.rows import METRIC_NAMES, ResultRow, ResultTable, Spread
from bench.store.scores import NAMED_RATES, SIZES, Breakdown

SIZE_NAMES = dict(zip(SIZES, ("<8 px", "8-16 px", "16-32 px", ">32 px"), strict=True))
COCO_SIZES = ("small", "medium", "large")
ERROR_NAMES = {
    "found": "Found",
    "missed": "Missed",
    "background": "Background",
    "duplicate": "Duplicate",
    "misplaced": "Misplaced",
    "wrong_class": "Wrong class",
}


class Column(NamedTuple):
    key: str
    heading: str
    spread: Callable[[ResultRow], Spread]


def _breakdowns(row: ResultRow) -> list[Breakdown]:
    return [score.breakdown for score in row.scores if score.breakdown]


def _metric(key: str, heading: str) -> Column:
    return Column(key, heading, lambda row: row.metric(key))


def detail_sheet(table: ResultTable, aspect: str, **content: Any) -> Sheet:
    content["notes"] = [
        *table.cautions,
        *content["notes"],
        *by_row(table, failures, named=True),
        *by_row(table, leak),
    ]
    return Sheet(label=f"{table.suite}-{table.name}-{aspect}", title=table.title_of(aspect), **content)


def _by_model(
    table: ResultTable,
    aspect: str,
    columns: Sequence[Column],
    notes: list[str],
    extra: Callable[[ResultRow], dict[str, Any]],
) -> Sheet | None:
    if not any(map(_breakdowns, table.rows)):
        return None
    names = name_headings(table)
    return detail_sheet(
        table,
        aspect,
        headings=[*names, *(column.heading for column in columns)],
        alignment="l" * len(names) + "r" * len(columns),
        groups=[[[*names_of(table, row), *(spread_text(c.spread(row)) for c in columns)] for row in table.rows]],
        notes=notes,
        records=[
            {"model": row.name, "seeds": len(row.scores)}
            | {c.key: c.spread(row).mean for c in columns}
            | {f"{c.key}_sd": c.spread(row).sd for c in columns}
            | extra(row)
            | row.identity()
            for row in table.rows
        ],
    )


def sizes_sheet(table: ResultTable) -> Sheet | None:
    headings = SIZE_NAMES | {size: METRIC_NAMES[f"ap_{size}"] for size in COCO_SIZES}

    def targets(row: ResultRow) -> dict[str, int | None]:
        counts = next((breakdown.targets_by_size for breakdown in _breakdowns(row)), {})
        return {f"targets_{size}": counts.get(size) for size in headings}

    def counted(row: ResultRow) -> str | None:
        pairs = zip(headings.values(), targets(row).values(), strict=True)
        return f"Targets: {'; '.join(f'{name}: {count:,}' for name, count in pairs)}." if _breakdowns(row) else None

    notes = ["AP50:95 by the square root of a box's area in the original frame. A dash is a size with no target."]
    columns = [_metric(f"ap_{size}", heading) for size, heading in headings.items()]
    return _by_model(
        table,
        "by size",
        columns,
        [*notes, *by_row(table, counted)],
        lambda row: {f"ap50_{size}": row.metric(f"ap50_{size}").mean for size in SIZES} | targets(row),
    )


def errors_sheet(table: ResultTable) -> Sheet | None:
    def counts(kind: str) -> Callable[[ResultRow], Spread]:
        return lambda row: Spread(tuple(getattr(b.errors, kind) for b in _breakdowns(row) if b.errors))

    kinds = list(ERROR_NAMES.items())[: None if any(row.setting.classes > 1 for row in table.rows) else -1]
    columns = [Column(kind, heading, counts(kind)) for kind, heading in kinds]
    columns += [_metric(key, f"R at {rate:g}") for key, rate in NAMED_RATES.items()]
    notes = [
        "Counts on the test split, at IoU 0.5 and the threshold from validation. A false alarm is a duplicate if its "
        "target was already found, misplaced if it overlaps one of its class by 0.1 to 0.5, and otherwise background.",
        *["Wrong class: it lies on a target of another class."] * (len(kinds) == len(ERROR_NAMES)),
        "R at x is the recall, in percent, at the lowest threshold that gives at most x false alarms a frame.",
    ]
    return _by_model(
        table, "errors", columns, notes, lambda row: {"frames": next((b.frames for b in _breakdowns(row)), None)}
    )


def classes_sheet(table: ResultTable) -> Sheet | None:
    """Where there are several."""
    groups, records, names = [], [], name_headings(table)
    for row in (row for row in table.rows if row.setting.dataset and _breakdowns(row)):
        assert row.setting.dataset is not None
        found, lines = [breakdown.classes for breakdown in _breakdowns(row)], []
        for index, name in enumerate(row.setting.dataset.classes):
            ap50, ap = (
                Spread(tuple(v for c in found if (v := getattr(c, key)[index]) is not None)) for key in ("ap50", "ap")
            )
            targets = found[0].targets[index]
            lines.append([*names_of(table, row), name, f"{targets:,}", spread_text(ap50), spread_text(ap)])
            figures = {"ap50": ap50.mean, "ap": ap.mean, "ap50_sd": ap50.sd, "ap_sd": ap.sd}
            records.append(
                {"model": row.name, "class": name, "seeds": len(found), "targets": targets} | figures | row.identity()
            )
        groups.append(lines)
    if not any(len(lines) > 1 for lines in groups):
        return None
    headings, alignment = [*names, "Class", "Targets", "AP50", "AP50:95"], "l" * len(names) + "lrrr"
    notes = ["A dash is a class with no target in the test split."]
    return detail_sheet(
        table, "by class", headings=headings, alignment=alignment, groups=groups, notes=notes, records=records
    )
