"""Running the gate: measure afresh or read the records, then judge or update the baseline."""

import contextlib
import shutil
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console

from bench.errors import InputError, RunError
from bench.execute.launch import launch
from bench.execute.machine import Machine
from bench.execute.plan import Plan, make_plan, split_names
from bench.gate.baseline import STAGES, Baseline, Entry
from bench.gate.judge import Check, judge
from bench.gate.observe import Observed, entry_of, observe, row_name
from bench.gate.outputs import as_junit, check_sheet
from bench.report.formats import Sheet, as_markdown
from bench.store.keys import Stage
from bench.store.lock import LockedRow, find_lock, read_lock
from bench.store.records import Store, TrainRecord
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
    def folder(self) -> Path:
        return self.store.work / "check" / self.suite.name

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
        return new.model_copy(update={"figures": figures, "settings": settings})

    def _observed(self) -> list[Observed]:
        tables = split_names(self.tables)
        return [
            each for each in (self._stored() if self.records else self._fresh()) if not tables or each.table in tables
        ]

    def _plan(self, store: Store, machine: Machine, only: Collection[str]) -> Plan:
        return make_plan(
            self.suite,
            store,
            machine,
            data=self.data,
            tables=self.tables,
            only=only,
            jobs=self.jobs,
            announce=self.output.print,
        )

    def _fresh(self) -> list[Observed]:
        """In a folder of its own, since a stored record says nothing of today's code. Only its logs are kept."""
        self.store.work.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="check-", dir=self.store.work) as folder:
            store, stages = Store(Path(folder)), [stage for kind in self.stages for stage in KINDS[kind]]
            if launch(self._plan(store, self.machine, stages), self.output, drafts=False):
                shutil.copytree(store.work / "logs", self.folder / "logs", dirs_exist_ok=True)
                self.output.print(f"The logs are kept in {self.folder / 'logs'}")
            return observe(store, read_lock(store, self.suite.name), {})

    def _stored(self) -> list[Observed]:
        """The last run's records, where they are of the suite and the data as they are now."""
        last = find_lock(self.store, self.suite.name)
        before = {
            (t.name, row_name(row)): row for t in (last.tables if last and not last.smoke else ()) for row in t.rows
        }
        # They may come from another machine, with another precision and other hardware.
        keys = [run.train for row in before.values() for run in row.runs]
        precision = self._precision(keys)
        machine = replace(self.machine, has_bf16=precision == "bf16") if precision else self.machine
        lock, stale = self._plan(self.store, machine, ["cost"]).lock, {}
        for table in lock.tables:
            for index, row in enumerate(table.rows):
                if old := before.get((table.name, row_name(row))):
                    stale[table.name, row_name(row)] = self._stale(old, row)
                    table.rows[index] = _with_earlier_facts(row, old)
        return observe(self.store, lock, stale)

    def _precision(self, keys: Sequence[str]) -> str | None:
        for key in keys:
            with contextlib.suppress(InputError):
                if record := self.store.get(TrainRecord, key):
                    return str(record.settings["precision"])
        return None

    def _stale(self, old: LockedRow, row: LockedRow) -> dict[str, str]:
        def gone(stage: Stage, key: str) -> bool:
            return not self.store.path(stage, key).exists()

        same_runs = all(ours.score == theirs.score for ours, theirs in zip(row.runs, old.runs, strict=False))
        changed = {
            "cost": old.cost != row.cost and gone("cost", row.cost),
            "speed": old.cost != row.cost and gone("speed", row.speed),
            "score": bool(old.runs)
            and (not row.runs or (not same_runs and any(gone("score", r.score) for r in row.runs))),
        }
        return {
            stage: "stale: the suite or its data changed since it ran" for stage, applies in changed.items() if applies
        }


def _with_earlier_facts(row: LockedRow, old: LockedRow) -> LockedRow:
    """With the timing of whichever hardware it last ran on, and the causes of its failures."""
    failures = {run.score: run.failure for run in old.runs}
    runs = [run.model_copy(update={"failure": failures.get(run.score)}) for run in row.runs]
    same = (old.cost, old.setting.protocol, old.setting.frame) == (row.cost, row.setting.protocol, row.setting.frame)
    return row.model_copy(update={"runs": runs, "speed": old.speed if same else row.speed})
