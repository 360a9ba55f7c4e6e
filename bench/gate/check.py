"""Running the gate: measure afresh or read the records, then judge or update the baseline."""

import shutil
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console

from bench.errors import InputError, RunError
from bench.execute.launch import launch
from bench.execute.machine import Machine
from bench.execute.plan import Plan, make_plan
from bench.gate.baseline import STAGES, Baseline, Entry
from bench.gate.judge import Check, judge
from bench.gate.observe import Observed, entry_of, observe
from bench.gate.outputs import as_junit, check_sheet
from bench.gate.stored import observe_stored
from bench.report.formats import Sheet, as_markdown
from bench.store.lock import read_lock
from bench.store.records import Store
from bench.suite.choices import split_names
from bench.suite.expand import Suite

KINDS = {"cost": ["cost"], "speed": ["speed"], "score": ["train", "infer", "score"]}  # with the stages that they need


@dataclass(frozen=True, kw_only=True)
class Gate:
    suite: Suite
    store: Store
    machine: Machine
    data: Sequence[str] = ()
    tables: Collection[str] = ()
    only: Collection[str] = ()
    jobs: int | None = None
    records: bool = False
    output: Console

    @property
    def stages(self) -> list[str]:
        asked = split_names(self.only)
        if unknown := set(asked).difference(*KINDS.values()):
            raise InputError(f"--only: there is no '{min(unknown)}' to check. Choose from: {', '.join(KINDS)}.")
        return [kind for kind, stages in KINDS.items() if not asked or set(asked) & set(stages)]

    def check(self, path: Path) -> list[Check]:
        if not path.is_file():
            raise InputError(f"{path}: there is no such baseline. Write it with --update.")
        return judge(Baseline.read(path), self._observed(), self.stages, split_names(self.tables))

    def update(self, path: Path) -> list[Check]:
        """The figures of other stages and tables stay. If one that was asked for is missing, nothing is written."""
        old, today = Baseline.read(path) if path.exists() else Baseline(), self._observed()
        faults = [f"{o.table}, {o.row}: {o.faults[stage]}" for o in today for stage in self.stages if stage in o.faults]
        if faults:
            raise RunError(
                "\n  ".join([f"{path} is left as it was, since figures are lacking:", *dict.fromkeys(faults)])
            )
        kept = {(entry.table, entry.row): entry for entry in old.rows}
        rows = [
            self._merged(entry_of(o, [t for t in today if t.table == o.table]), kept.get((o.table, o.row)))
            for o in today
        ]
        tables = split_names(self.tables)
        new = old.model_copy(update={"rows": [*(e for e in old.rows if tables and e.table not in tables), *rows]})
        new.write(path)
        self.output.print(f"Wrote {path}")
        return judge(new, today, self.stages, tables)

    def publish(self, checks: Sequence[Check], junit: Path | None, summary: Path | None) -> Sheet:
        """Write both files for CI, and return what they say."""
        name, folder = self.suite.name, self.store.reports / self.suite.name / "check"
        sheet = check_sheet(name, checks, "the stored records" if self.records else "a fresh run")
        # In place and not by renaming, since a CI system may hold its own summary file open.
        for path, text in (
            (junit or folder / "junit.xml", as_junit(name, checks)),
            (summary or folder / "summary.md", as_markdown(sheet)),
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return sheet

    def _merged(self, new: Entry, old: Entry | None) -> Entry:
        figures = {
            n: f for e in (old, new) if e for n, f in e.figures.items() if (STAGES[n] in self.stages) == (e is new)
        }
        settings = {s: v for e in (old, new) if e for s, v in e.settings.items() if (s in self.stages) == (e is new)}
        timed_on = new.timed_on if "speed" in self.stages else old and old.timed_on
        return new.model_copy(update={"figures": figures, "settings": settings, "timed_on": timed_on})

    def _observed(self) -> list[Observed]:
        tables = split_names(self.tables)
        return [
            each for each in (self._stored if self.records else self._fresh)() if not tables or each.table in tables
        ]

    def _stored(self) -> list[Observed]:
        return observe_stored(self.store, self._plan(self.store, "cost").lock)

    def _plan(self, store: Store, only: Collection[str]) -> Plan:
        return make_plan(
            replace(self.suite, runtimes=()),  # no figure of theirs is gated
            store,
            self.machine,
            data=self.data,
            tables=self.tables,
            only=only,
            jobs=self.jobs,
            starts_in=self.store,
            announce=self.output.print,
        )

    def _fresh(self) -> list[Observed]:
        """In a folder of its own, since a stored record says nothing of today's code. Only its logs are kept."""
        store = Store(self.store.work / f"check-{uuid.uuid4().hex}")
        try:
            plan = self._plan(store, [stage for kind in self.stages for stage in KINDS[kind]])
            if launch(plan, self.output, drafts=False):
                logs = self.store.work / "check" / self.suite.name
                shutil.copytree(store.work / "logs", logs, dirs_exist_ok=True)
                self.output.print(f"The logs are kept in {logs}")
            return observe(store, read_lock(store, self.suite.name), {})
        finally:
            shutil.rmtree(store.root, ignore_errors=True)
