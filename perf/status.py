"""`bench run --plan` and `bench status` beside over 1,000 records: `python perf/status.py DATASET`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.execute.machine import find_machine
from bench.execute.plan import make_plan
from bench.store.lock import lock_path
from bench.store.records import Store
from bench.suite.expand import load_suite

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from records import write_results

SEEDS = 42  # of `quick`'s eight rows, with three records a run


def fill(store: Store, data: str) -> None:
    """Simulated records, under the keys that this data gives."""
    write_results(store, "quick", lambda name: 0, seeds=1)
    examples = {stage: next((store.results / stage).iterdir()).read_bytes() for stage in ("train", "infer", "score")}
    plan = make_plan(load_suite("quick", seeds=SEEDS), store, find_machine(), data=[data])
    for run in plan.runs:
        for stage, content in examples.items():
            store.path(stage, getattr(run, stage).key).write_bytes(content)
    plan.lock.write(lock_path(store, "quick"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fill(Store(Path(folder)), sys.argv[1])
        print(f"{len(list(Path(folder).glob('results/*/*.json'))):,} records")
        plan = ["run", "--suite", "quick", "--data", sys.argv[1], "--seeds", str(SEEDS), "--plan"]
        commands = {"status": ["status"], "plan, all reused": plan, "plan, all stale": [*plan, "--set", "epochs=9"]}
        for name, command in commands.items():
            seconds = []
            for _ in range(3):
                start = time.perf_counter()
                subprocess.run(
                    [sys.executable, "-m", "bench", *command, "--out", folder], check=True, capture_output=True
                )
                seconds.append(time.perf_counter() - start)
            print(f"{name}: {sorted(seconds)[1]:.2f} s")
