"""Accuracy on validation against training time, for a table whose rows have different recipes."""

import statistics
from typing import NamedTuple

from bench.report.cells import name_headings, names_of
from bench.report.details import detail_sheet
from bench.report.formats import GAP, Sheet
from bench.report.rows import ResultRow, ResultTable


class Point(NamedTuple):
    seconds: float
    ap50: float
    ap: float


def paces(table: ResultTable) -> dict[ResultRow, list[Point]]:
    """Each validation's means over seeds. It is empty unless one machine trained several recipes on one dataset."""
    rows = [
        row
        for row in table.rows
        if row.trainings and all(v.seconds is not None for record in row.trainings for v in record.validations)
    ]
    recipes = {str(row.trainings[0].settings["recipe"] | {"precision": None}) for row in rows}
    machines = {str(record.hardware) for row in rows for record in row.trainings}
    if table.smoke or table.mixes_data or len(recipes) < 2 or len(machines) > 1:
        return {}
    return {
        row: [
            Point(*(statistics.fmean(getattr(v, field) for v in seeds) for field in Point._fields))
            for seeds in zip(*(record.validations for record in row.trainings), strict=True)
        ]
        for row in rows
    }


def pace_sheet(table: ResultTable) -> Sheet | None:
    """How soon each row reaches the best validation AP50 of the first."""
    curves = paces(table)
    if not curves:
        return None
    reference = next(iter(curves))
    goal, lines, records = max(curves[reference], key=lambda point: point.ap50), [], []
    for row, points in curves.items():
        best = max(point.ap50 for point in points)
        reached = next((point.seconds for point in points if point.ap50 >= goal.ap50), None)
        speed_up = goal.seconds / reached if reached else None
        soon = [f"{reached:,.0f}", f"{speed_up:.1f}"] if reached else [GAP, GAP]
        lines.append([*names_of(table, row), f"{points[-1].seconds:,.0f}", f"{best:.1f}", *soon])
        figures = {"seconds": points[-1].seconds, "val_ap50": best, "seconds_to_reach": reached, "speed_up": speed_up}
        records.append({"model": row.name, "seeds": len(row.trainings)} | figures | row.identity())
    names = name_headings(table)
    return detail_sheet(
        table,
        "training time",
        headings=[*names, "Seconds", "Best AP50", f"Seconds to {goal.ap50:.1f}", "Speed-up"],
        alignment="l" * len(names) + "rrrr",
        groups=[lines],
        notes=[
            f"AP50 is on validation, and {goal.ap50:.1f} is the best of {reference.name}. A row reaches it at its "
            "first validation that is as high, and may have passed it before. A dash is a row that never does.",
            f"Seconds are on {reference.trainings[0].hardware}, with mining and checkpoints, and without validation.",
        ],
        records=records,
    )
