import csv
import io
import shutil
import subprocess
from pathlib import Path

import pytest

from bench.errors import InputError
from bench.report.formats import as_csv, as_markdown
from bench.report.latex import as_latex
from bench.report.write import write_report
from bench.store.keys import Identity
from bench.store.lock import DatasetFacts, Lock, LockedRow, LockedTable, RunKeys, Setting, lock_path
from bench.store.records import Hardware, ScoreRecord, Store
from bench.store.scores import Metrics

ROOT = Path(__file__).parents[2]
COMMITTED = sorted(path.name for path in (ROOT / "reports").iterdir() if path.is_dir())
CPU = Hardware(device="cpu", name="Test CPU", threads=2)
NAMES = ["a_b & <i>50%</i>", "=1+1", r"[x] $\frac{ | ~^#"]


def add_score(store, name, ap50):
    identity = Identity("score", {"name": name})
    metrics = Metrics(**dict.fromkeys(Metrics.model_fields, ap50))
    store.add(identity, CPU, threshold=0.5, metrics=metrics, validation=metrics, precision_at_recall=[])
    return identity.key


@pytest.fixture
def store(tmp_path):
    """A row with two seeds, one with one of two, and one with none."""
    store, speed = Store(tmp_path), Identity("speed", {})
    times = dict.fromkeys(["forward_ms", "forward_p95_ms", "file_to_boxes_ms", "file_to_boxes_p95_ms"], 20)
    store.add(speed, CPU, fps=50, repeats=1, **times)
    scores = [[add_score(store, 0, 60), add_score(store, 1, 64)], [add_score(store, 2, 70), "gone"], ["gone", "gone"]]
    setting = Setting(
        dataset=DatasetFacts(
            name="my_set", classes=["d"], images={"test": 9}, generated=True, shared_groups=2, irregularities={}
        ),
        recipe="crops",
        recipe_changes={"epochs": 1},
        reduced=True,
        protocol={"input_size": 128, "tiled": True, "max_detections": 300},
        classes=1,
        frame=(960, 540),
    )
    rows = [
        LockedRow(
            name=name,
            factors=["A"] * (name != NAMES[0]),
            narrow=True,
            setting=setting,
            cost="gone",
            speed=speed.key,
            runs=[RunKeys(seed=seed, train="", infer="", score=key) for seed, key in enumerate(keys)],
        )
        for name, keys in zip(NAMES, scores, strict=True)
    ]
    tables = [
        LockedTable(name="t", factors={"A": "neck: psft"}, rows=rows),
        LockedTable(name="plain", factors={}, rows=rows),
    ]
    Lock(suite="s", smoke=False, tables=tables).write(lock_path(store, "s"))
    return store


def test_means_spreads_gaps_and_labels(store):
    table = write_report(store, "s").measured["t"]
    rows = list(csv.DictReader(io.StringIO(as_csv(table))))
    assert ",".join(list(rows[0])[:11]) == "model,seeds,precision,recall,ap50,ap,gflops,params,fps,input_size,tiles"
    expected = [("2", "62.0", "2.828427", ""), ("1", "70.0", "", ""), ("0", "", "", "")]
    assert [(row["seeds"], row["ap50"], row["ap50_sd"], row["gflops"]) for row in rows] == expected
    assert [row[2] for row in table.lines] == ["2", "1 of 2", "0 of 2"]
    for render in (as_csv, as_latex, as_markdown):
        assert "measured; generated data; leaking split; narrow model; reduced recipe" in render(table)


def test_names_stay_text(store):
    table = write_report(store, "s").measured["plain"]
    assert [row[0] for row in csv.reader(io.StringIO(as_csv(table)))][1:] == [NAMES[0], "'=1+1", NAMES[2]]
    assert r"a\_b \& \textless{}i\textgreater{}50\%\textless{}/i\textgreater{} & 2 & " in as_latex(table)
    assert r"| a\_b \& \<i\>50%\</i\> |" in as_markdown(table)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(store):
    folder = write_report(store, "s").folder
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\input{plain}\end{document}"
    done = subprocess.run(["pdflatex", "-halt-on-error", "-jobname=paper", document], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stdout


def test_a_report_is_the_same_each_time(store):
    first, second = ({p: p.read_bytes() for p in write_report(store, "s").folder.rglob("*.*")} for _ in range(2))
    assert first == second and len(first) == 16


def test_a_record_is_never_overwritten_and_a_newer_format_is_refused(store):
    key = add_score(store, 0, 99)
    assert store.get(ScoreRecord, key).metrics.ap50 == 60
    store.path("score", key).write_text('{"format": 99}')
    with pytest.raises(InputError, match="Upgrade uav-bench"):
        store.get(ScoreRecord, key)


@pytest.mark.parametrize("suite", COMMITTED)
def test_the_committed_reports_are_whole_and_are_what_their_records_give(suite, tmp_path):
    shutil.copytree(ROOT / "results", tmp_path / "results")
    report = write_report(Store(tmp_path), suite)
    for path in report.folder.rglob("*.*"):
        assert path.read_bytes() == (ROOT / path.relative_to(tmp_path)).read_bytes()
    assert all(row["params"] and row["gflops"] and row["fps"] for s in report.measured.values() for row in s.records)
