"""`bench check` from end to end, on a suite that trains in seconds."""

import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import bench, write

import uavdet
from bench.gate.baseline import Baseline
from bench.gate.judge import judge
from bench.gate.observe import Observed, entry_of
from bench.report.rows import Spread

SUITE = """
data: scenes
recipe: {base: crops, input_size: 64, epochs: 1, steps_per_epoch: 4, batch_size: 4}
seeds: 1
models: [{name: "a_b & <i>50%</i>", base: rtdetr-nano}]
"""


def check(folder, *options, status=0):
    command = ("check", "--suite", "mine.yaml", "--baseline", "baseline.json", "--device", "cpu", "--json")
    done = bench(*command, *options, cwd=folder, status=status)
    return (
        {c["figure"]: c["remark"] for c in json.loads(done.stdout)["checks"] if not c["passed"]}
        if done.stdout
        else done.stderr
    )


@pytest.fixture(scope="module")
def finished(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    shutil.copytree(scenes.root, folder / "scenes")
    write(folder / "mine.yaml", SUITE)
    write(folder / "baseline.json", '{"margins": {"time_ratio": 100}}')  # speed is for perf/, and not for a test
    bench("run", "--suite", "mine.yaml", "--device", "cpu", "--only", "train,infer,score,cost,speed", cwd=folder)
    assert check(folder, "--records", "--update") == {}
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "project")


def with_changed_source(monkeypatch, folder, name, old, new):
    path = shutil.copytree(Path(uavdet.__file__).parent, folder / "changed/uavdet") / name
    assert old in path.read_text()
    write(path, path.read_text().replace(old, new))
    monkeypatch.setenv("PYTHONPATH", str(folder / "changed"), prepend=os.pathsep)


def test_an_unchanged_rerun_passes_and_leaves_the_results_alone(copy):
    before = sorted((copy / "results").rglob("*"))
    assert check(copy) == {} and sorted((copy / "results").rglob("*")) == before
    root = ElementTree.parse(copy / "reports/mine/check/junit.xml").getroot()
    assert (root.get("tests"), root.get("failures"), root[0][0].get("name")) == ("6", "0", "a_b & <i>50%</i>: params")


def test_a_broken_loss_fails_though_the_old_results_are_there(copy, monkeypatch):
    with_changed_source(
        monkeypatch,
        copy,
        "rtdetr/model.py",
        "proposals, decoded, targets, denoising)",
        "proposals, decoded, targets._replace(valid=targets.valid & False), denoising)",
    )
    assert "loss" in check(copy, "--only", "score", status=1)


def test_a_changed_layer_fails_though_the_old_results_are_there(copy, monkeypatch):
    with_changed_source(
        monkeypatch, copy, "rtdetr/encoder.py", "ConvNorm(hidden, hidden)", "ConvNorm(hidden, hidden, 3)"
    )
    failures = check(copy, "--only", "cost", "--junit", "j.xml", "--summary", "s.md", status=1)
    assert list(failures) == ["params", "gflops"] and failures["params"] == f"changed by +{8 * 64 * 64:,}"
    assert len(ElementTree.parse(copy / "j.xml").findall(".//failure")) == 2
    assert "2 of 2 checks failed" in (copy / "s.md").read_text()


@pytest.mark.parametrize(
    ("stage", "figure"),
    [("train", "ap50"), ("infer", "ap50"), ("score", "ap50"), ("cost", "params"), ("speed", "time_ratio")],
)
def test_a_deleted_record_fails_and_is_never_written_into_the_baseline(stage, figure, copy):
    next(copy.glob(f"results/{stage}/*")).unlink()
    assert check(copy, "--records", status=1)[figure].startswith("missing")
    before = (copy / "baseline.json").read_bytes()
    assert "left as it was" in check(copy, "--records", "--update", status=1)
    assert (copy / "baseline.json").read_bytes() == before


def test_a_figure_that_is_not_finite_fails(copy):
    path = next(copy.glob("results/score/*"))
    record = json.loads(path.read_text())
    write(path, json.dumps(record | {"metrics": record["metrics"] | {"ap50": float("nan")}}))
    assert "finite" in check(copy, "--records", status=1)["ap50"]


def test_records_of_another_suite_or_other_labels_are_stale(copy):
    assert check(copy, "--records", "--set", "epochs=2", status=1)["ap50"].startswith("stale")
    assert check(copy, "--records", "--seeds", 2, status=1)["ap50"] == "missing: seed 1 lacks a record"
    path = copy / "scenes/annotations/test.json"
    write(path, path.read_text().replace('"iscrowd": 0', '"iscrowd": 1', 1))
    assert check(copy, "--records", status=1)["ap50"].startswith("stale")
    shutil.rmtree(copy / "scenes")
    assert check(copy, "--records") == {}


def test_an_update_keeps_given_margins_and_the_other_stages_and_a_lost_row_fails(copy):
    before = (copy / "baseline.json").read_text()
    assert check(copy, "--records", "--update", "--only", "cost") == {}
    assert json.loads((copy / "baseline.json").read_text()) == json.loads(before) and '"time_ratio": 100' in before
    write(copy / "baseline.json", before.replace("a_b", "other"))
    assert "missing" in check(copy, "--records", status=1)["params"]
    (copy / "baseline.json").unlink()
    assert "Write it with --update" in check(copy, status=2)


def row(ap50=(60, 62, 64), loss=(5, 5, 5), time_ratio=(2,), recipe="a", timed_on="here"):
    values = {
        "params": (1000,),
        "gflops": (1.5,),
        "ap50": ap50,
        "ap": (30, 30, 30),
        "loss": loss,
        "time_ratio": time_ratio,
    }
    return Observed(
        "t",
        "r",
        {name: Spread(each) for name, each in values.items()},
        {"score": {"recipe": recipe}},
        timed_on=timed_on,
    )


@pytest.mark.parametrize(
    ("today", "margins", "failing"),
    [
        (row(ap50=(57.2,)), {}, []),
        (row(ap50=(57.0,)), {}, ["ap50"]),  # the margin is 3 x 2 x sqrt(2 / 3) = 4.9
        (row(ap50=(60.9,)), {"ap50": 1}, ["ap50"]),
        (row(ap50=(90,)), {}, []),
        (row(ap50=(float("inf"),)), {}, ["ap50"]),
        (row(loss=(4.4,)), {}, ["loss"]),
        (row(time_ratio=(2.9,)), {}, []),
        (row(time_ratio=(3.1,)), {}, ["time_ratio"]),
        (row(time_ratio=(7.9,), timed_on="there"), {}, []),
        (row(time_ratio=(8.1,), timed_on="there"), {}, ["time_ratio"]),
        (row(recipe="b"), {}, ["ap50", "ap", "loss"]),
    ],
)
def test_margins(today, margins, failing, tmp_path):
    Baseline(margins=margins, rows=[entry_of(row(), [row()])]).write(tmp_path / "baseline.yaml")
    checks = judge(Baseline.read(tmp_path / "baseline.yaml"), [today], ["cost", "score", "speed"], ())
    assert [each.figure for each in checks if not each.passed] == failing and len(checks) == 6
