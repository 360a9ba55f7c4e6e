"""One table of a suite -> its pictures, and its entry in the lock file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bench.execute.importing import ImportedWork
from bench.execute.jobs import Pictures
from bench.execute.locking import Occasion, RowWork
from bench.execute.source import Source
from bench.report.rows import result_table
from bench.store.definitions import Claim
from bench.store.lock import LockedCitation, LockedClaim, LockedTable
from bench.suite.expand import Table
from bench.suite.rows import ImportedRow

MAX_PICTURED_ROWS = 8


@dataclass(frozen=True)
class TableWork:
    occasion: Occasion
    table: Table
    rows: Sequence[RowWork | ImportedWork]

    @cached_property
    def _entry(self) -> LockedTable:
        table, citation = self.table, None
        if table.published:
            paper, number = table.published.paper, table.published.number
            claims = [self._locked(claim) for claim in paper.claims if claim.table == number]
            citation = LockedCitation(
                title=f"Table {number} of {paper.title}",
                columns=paper.tables[number].columns,
                hardware=paper.hardware,
                note=paper.tables[number].note,
                claims=[claim for claim in claims if claim],
            )
        rows = [row.locked() for row in self.rows]
        note = self.occasion.suite.note
        return LockedTable(name=table.name, factors=dict(table.factors), rows=rows, citation=citation, note=note)

    def _locked(self, claim: Claim) -> LockedClaim | None:
        """None if it is of a dataset that the table does not have."""
        beside = self.table.published.rows if self.table.published else ()
        published = [(index, row) for index, row in enumerate(beside) if row]
        rows = {row.name: index for index, row in reversed(published) if claim.dataset in (None, row.dataset_name)}
        return (
            LockedClaim(claim=claim, row=rows.get(claim.model), against=rows.get(claim.against or "")) if rows else None
        )

    @cached_property
    def pictures(self) -> Pictures | None:
        """Of an ablation's base and its full model, or of the rows that are tested on the first row's data."""
        suite = self.occasion.suite
        shown = result_table(None, self._entry, suite.name, self.occasion.smoke is not None, suite.verdicts)
        every = zip(shown.rows, self.rows, strict=True)
        pairs = [(row, work) for row, work in every if isinstance(work, RowWork) and work.runs]
        pairs = [(row, work) for row, work in pairs if work.source is pairs[0][1].source]
        pairs = pairs[:1] + pairs[1:][-1 if self.table.factors else 1 - MAX_PICTURED_ROWS :]
        runs = {shown.caption(row): work.runs[0] for row, work in pairs}
        return Pictures(table=self.table.name, title=shown.title, runs=runs) if runs else None

    def locked(self) -> LockedTable:
        previous, key = self.occasion.previous, self.pictures and self.pictures.key
        if key is None and previous:  # without the data, earlier pictures stand while the runs are the same
            runs = [row.runs for row in self._entry.rows]
            key = next((old.pictures for old in previous.tables if [row.runs for row in old.rows] == runs), None)
        return self._entry.model_copy(update={"pictures": key})


def table_work(occasion: Occasion, table: Table, sources: Mapping[tuple[str | None, str | None], Source]) -> TableWork:
    """`sources` are by `data` and `test_on`."""
    paper = table.published.paper if table.published else None
    rows: list[RowWork | ImportedWork] = []
    for index, row in enumerate(table.rows):
        source = sources[row.data, row.test_on]
        row = row.on_visdrone() if source.is_visdrone else row
        if isinstance(row, ImportedRow):
            rows.append(ImportedWork(occasion, row, source))
        else:
            rows.append(RowWork(occasion, row, source, paper, table.published.rows[index] if table.published else None))
    return TableWork(occasion, table, rows)
