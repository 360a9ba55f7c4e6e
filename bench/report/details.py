"""The tables behind a table: an ablation's effects, AP by size and class, and the kinds of error."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from bench.report.cells import gap_columns, gap_text, name_headings, names_of, spread_text, verdict_text
from bench.report.formats import Sheet
from bench.report.notes import SMOKE, by_row, failures, how_judged, leak, scenes
from bench.report.rows import METRIC_NAMES, ResultRow, ResultTable, Spread
from bench.stats.intervals import noise_is_from_interactions
from bench.store.scores import NAMED_RATES, SIZES, Breakdown

SIZE_NAMES = dict(zip(SIZES, ("<8 px", "8-16 px", "16-32 px", ">32 px"), strict=True))
INTERACTIONS_AS_NOISE = (
    "With too few seeds to show their spread, the interactions are assumed to be nothing but noise, and stand for it."
)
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


def _sheet(table: ResultTable, aspect: str, **content: Any) -> Sheet:
    content["notes"] = [
        *[SMOKE] * table.smoke,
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
    return _sheet(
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
    return _sheet(
        table, "by class", headings=headings, alignment=alignment, groups=groups, notes=notes, records=records
    )


def term_name(table: ResultTable, term: Sequence[str]) -> str:
    return f"{term[0]} ({table.factors[term[0]]})" if len(term) == 1 else " \N{MULTIPLICATION SIGN} ".join(term)


def effects_sheet(table: ResultTable) -> Sheet | None:
    effects, own = table.effects, table.effects[table.verdicts.metric]
    if all(gap.value is None for gap in own.values()):
        return None
    lines = [
        [
            term_name(table, term),
            *(
                text
                for gaps in effects.values()
                for text in (gap_text(gaps[term]), verdict_text(gaps[term]) * (len(term) == 1))
            ),
        ]
        for term in own
    ]
    wins = [
        (line, 1 + 2 * n)
        for n, gaps in enumerate(effects.values())
        for line, gap in enumerate(gaps.values())
        if gap.verdict == "better"
    ]
    notes = ["A main effect is the mean of the rows with the change minus the mean of those without."]
    if len(table.factors) > 1:
        notes.append("An interaction of two is half of what one factor's effect gains when the other is on.")
    if judged := [gap for gap in own.values() if gap.verdict]:
        notes += [how_judged(table, len(judged)).replace("Its", "Each"), *by_row(table, scenes)]
        notes += [INTERACTIONS_AS_NOISE] * noise_is_from_interactions([len(row.scores) for row in table.rows])
    else:
        notes.append(f"No verdict ({next(iter(own.values())).reason}).")
    return _sheet(
        table,
        "effects",
        headings=["Effect", *(text for metric in effects for text in (METRIC_NAMES[metric], "Verdict"))],
        alignment="l" + "rl" * len(effects),
        groups=[group for group in (lines[: len(table.factors)], lines[len(table.factors) :]) if group],
        bold=frozenset((line, column + step) for line, column in wins for step in (0, 1)),
        notes=notes,
        records=[
            {"effect": " x ".join(term), "kind": "main" if len(term) == 1 else "interaction"}
            | {key: value for metric, gaps in effects.items() for key, value in gap_columns(metric, gaps[term]).items()}
            | {"assumption": "no interactions" if judged and notes[-1] == INTERACTIONS_AS_NOISE else None}
            | table.rows[0].identity()
            for term in own
        ],
    )


DETAILS = {"effects": effects_sheet, "sizes": sizes_sheet, "errors": errors_sheet, "classes": classes_sheet}
