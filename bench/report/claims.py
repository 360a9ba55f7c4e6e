"""What a suite's records say of the claims of the papers that it cites."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bench.report.cells import gap_text, gflops_text
from bench.report.formats import Sheet
from bench.report.notes import leak
from bench.report.rows import METRIC_NAMES, ResultRow, ResultTable
from bench.stats.verdicts import ALPHA, Gap, compare, holm
from bench.store.definitions import Claim
from bench.store.lock import LockedCitation

Status = Literal["supported", "contradicted", "inconclusive", "not yet measured"]
SPEED_NOISE = 0.1  # the share by which a timing can drift between two commands
NOTES = [
    "Only the paper's own models, data and recipe can settle a claim of accuracy. Narrow or shortened runs never do.",
    "A gain is contradicted if its 95% interval lies below the amount claimed, or below zero where none is; it is "
    "supported if the interval lies above zero and is not below that amount. Holm's correction is over these claims.",
    "Counts are ours, taken one way for every model. A frame rate needs the paper's GPU, or any GPU if it names none, "
    f"and a gap of over {SPEED_NOISE:.0%}.",
]


@dataclass(frozen=True)
class _Case:
    table: ResultTable
    citation: LockedCitation
    claim: Claim
    rows: Sequence[ResultRow]  # the one that it is of, and any that it is against; none if the table lacks one

    @property
    def obstacle(self) -> str | None:
        """Why these rows cannot settle it, whatever their figures."""
        if not self.rows:
            return f"the table lacks {' or '.join(filter(None, [self.claim.model, self.claim.against]))}"
        published = [row.published for row in self.rows if row.published]
        if self.claim.is_accuracy:
            return next((each.unlike for each in published if each.unlike), None)
        if self.claim.measure != "params" and not all(each.same_input for each in published):
            return "the input is not the paper's"
        return "this is a smoke test" if self.table.smoke and self.claim.measure == "fps" else None


def claims_sheet(tables: Sequence[ResultTable]) -> Sheet | None:
    cases = []
    for table in tables:
        for entry in table.citation.claims if table.citation else ():
            places = [entry.row, *[entry.against] * bool(entry.claim.against)]
            rows = [table.rows[place] for place in places if place is not None]
            assert table.citation is not None
            cases.append(_Case(table, table.citation, entry.claim, rows if len(rows) == len(places) else []))
    if not cases:
        return None
    gaps = [
        compare(case.rows[0].seeds, case.rows[1].seeds, case.claim.measure)
        if case.claim.is_accuracy and not case.obstacle
        else Gap(None)
        for case in cases
    ]
    above = holm([gap.estimate.p_above(0) if gap.estimate else None for gap in gaps])
    below = holm(
        [g.estimate.p_below(c.claim.by or 0) if g.estimate else None for g, c in zip(gaps, cases, strict=True)]
    )
    records = []
    for case, gap, p_above, p_below in zip(cases, gaps, above, below, strict=True):
        status, reason = _judged(case, gap, p_above, p_below)
        labels = dict.fromkeys(label for row in case.rows for label in row.labels)
        records.append(
            {"claim": case.claim.text, "source": case.citation.title, "status": status, "evidence": reason}
            | {"table": case.table.name, "measure": case.claim.measure, "labels": "; ".join(labels)}
        )
    return Sheet(
        label=f"{tables[0].suite}-claims",
        title=f"{tables[0].suite}: the claims of its papers{' (smoke)' * tables[0].smoke}",
        headings=["Claim", "Source", "Status", "Evidence"],
        alignment="pplp",
        groups=[[[record[key] for key in ("claim", "source", "status", "evidence")]] for record in records],
        notes=NOTES,
        records=records,
    )


def _judged(case: _Case, gap: Gap, p_above: float | None, p_below: float | None) -> tuple[Status, str]:
    if case.obstacle:
        return "not yet measured", case.obstacle
    if not case.claim.is_accuracy:
        return _of_speed(case) if case.claim.measure == "fps" else _of_count(case)
    if gap.value is None:
        return "not yet measured", "no run has finished"
    evidence = f"{gap_text(gap)} {METRIC_NAMES[case.claim.measure]}" + f" ({gap.reason})" * bool(gap.reason)
    evidence += f". {leak(case.rows[0])}" * case.rows[0].setting.leaks
    if p_below is not None and p_below < ALPHA:
        return "contradicted", evidence
    # A gain that is short of the claim but for Holm's correction is no support for it.
    reaches = gap.estimate is not None and gap.estimate.interval[1] >= (case.claim.by or 0)
    return "supported" if p_above is not None and p_above < ALPHA and reaches else "inconclusive", evidence


def _of_count(case: _Case) -> tuple[Status, str]:
    ours, theirs = (row.cost for row in case.rows)
    if ours is None or theirs is None:
        return "not yet measured", "not counted"
    if case.claim.measure == "params":
        fewer = ours.params_fused < theirs.params_fused
        evidence = f"{ours.params_fused:,} against {theirs.params_fused:,}"
    else:
        fewer, texts = ours.gflops < theirs.gflops, (ours.gflops, theirs.gflops, ours.gflops_thop, theirs.gflops_thop)
        evidence = "{} against {}; by thop, which misses attention, {} against {}".format(*map(gflops_text, texts))
    return "supported" if fewer else "contradicted", evidence


def _of_speed(case: _Case) -> tuple[Status, str]:
    speeds = [row.speed for row in case.rows if row.speed]
    if len(speeds) < len(case.rows):
        return "not yet measured", "not timed"
    hardware, theirs = speeds[0].hardware, case.citation.hardware
    evidence = f"{' against '.join(f'{speed.fps:.1f}' for speed in speeds)} FPS on {hardware}"
    if hardware.device != "cuda" or (theirs and not theirs.endswith(hardware.name)):
        return "not yet measured", f"it needs {theirs or 'a GPU'}; {evidence}"
    ratio = speeds[0].fps / (case.claim.at_least or speeds[1].fps)
    return "inconclusive" if abs(ratio - 1) <= SPEED_NOISE else "supported" if ratio > 1 else "contradicted", evidence
