"""The stored records of a suite, where they are of the suite and its data as they are now."""

from bench.gate.observe import Observed, observe
from bench.store.keys import Stage
from bench.store.lock import Lock, LockedRow, find_lock
from bench.store.records import Store

STALE = "stale: the suite or its data changed since it ran"


def observe_stored(store: Store, lock: Lock) -> list[Observed]:
    """`lock` has the keys that the suite has today."""
    last = find_lock(store, lock.suite)
    before = {(t.name, row.full_name): row for t in (last.tables if last and not last.smoke else ()) for row in t.rows}
    stale = {}
    for table in lock.tables:
        for index, row in enumerate(table.rows):
            if old := before.get((table.name, row.full_name)):
                table.rows[index] = _with_earlier_facts(row, old)
                stale[table.name, row.full_name] = dict.fromkeys(_stale_stages(store, old, table.rows[index]), STALE)
    return observe(store, lock, stale)


def _with_earlier_facts(row: LockedRow, old: LockedRow) -> LockedRow:
    """With the timing of whichever hardware it last ran on, and the causes of its failures."""
    failures = {run.score: run.failure for run in old.runs}
    runs = [run.model_copy(update={"failure": failures.get(run.score)}) for run in row.runs]
    same = (old.cost, old.setting.protocol, old.setting.frame) == (row.cost, row.setting.protocol, row.setting.frame)
    return row.model_copy(update={"runs": runs, "speed": old.speed if same else row.speed})


def _stale_stages(store: Store, old: LockedRow, row: LockedRow) -> set[str]:
    """Those whose key has changed to one with no record."""
    keys: list[tuple[Stage, str | None, str | None]] = [("cost", old.cost, row.cost), ("speed", old.speed, row.speed)]
    keys += [("score", then.score, now.score) for then, now in zip(old.runs, row.runs, strict=False)]
    stages = {str(stage) for stage, then, now in keys if then != now and not store.holds(stage, now)}
    return stages | {"score"} if old.runs and not row.runs else stages
