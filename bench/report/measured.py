"""A table of our own figures."""

from bench.report.formats import GAP, TICK, Sheet
from bench.report.notes import notes
from bench.report.rows import MAIN_METRICS, ResultRow, ResultTable, Spread

HEADINGS = ("Seeds", "P", "R", "AP50", "AP50:95", "GFLOPs", "Params", "FPS")


def measured_sheet(table: ResultTable) -> Sheet:
    data = ["Dataset"] * table.mixes_data
    return Sheet(
        label=f"{table.suite}-{table.name}",
        title=table.title,
        headings=["Model", *data, *table.factors, *HEADINGS],
        alignment="l" * (1 + len(data)) + "c" * len(table.factors) + "r" * len(HEADINGS),
        groups=[[_row(table, row) for row in table.rows]],
        notes=notes(table),
        records=table.records(),
    )


def _row(table: ResultTable, row: ResultRow) -> list[str]:
    seeds = f"{len(row.scores)} of {row.seeds_planned}" if len(row.scores) < row.seeds_planned else str(len(row.scores))
    return [
        row.name,
        *[row.data] * table.mixes_data,
        *(TICK if factor in row.factors else "" for factor in table.factors),
        seeds,
        *(_spread(row.metric(name)) for name in MAIN_METRICS),
        f"{row.cost.gflops:.{1 if row.cost.gflops >= 10 else 2}f}" if row.cost else GAP,
        f"{row.cost.params_fused:,}" if row.cost else GAP,
        f"{row.speed.fps:.1f}" if row.speed else GAP,
    ]


def _spread(spread: Spread) -> str:
    if spread.mean is None:
        return GAP
    return f"{spread.mean:.1f}" + ("" if spread.sd is None else f" ± {spread.sd:.1f}")
