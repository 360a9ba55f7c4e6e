"""Suites with several datasets, rows with their own recipe, evaluate-only rows, and published figures."""

import csv
import json
import shutil
import subprocess

import numpy as np
import pytest
from support import LABELS, SHARED_DATA, audit, bench, needs_real_data, scene, write, write_dataset, write_yolo

import bench as api
from bench.audit.audit import count_near_duplicates
from bench.data.read import read_dataset
from bench.data.transfer import with_test_split_of
from bench.errors import InputError

SUITE = """
data: [{name: near, path: scenes}, {name: far, path: other}]
recipe: {input_size: 64, epochs: 1, batch_size: 4}
seeds: 1
tables:
  t:
    published: {paper: draft.yaml, table: 1}
    models:
      - {base: rtdetr-nano, test_on: far}
      - rtdetr-nano
      - {base: rtdetr-nano, data: far}
      - {name: "=1+1 & 50%", base: yolov8n, recipe: {mosaic: 1}}
"""
PAPER = """
title: our draft
recipe: {epochs: 1}
datasets: {near: {title: Near, images: 28}, far: {title: Far, images: 5000}}
columns:
  AP: {measure: ap50_ultralytics}
  Params: {measure: params, classes: 80, fused: true}
  FPS: {measure: fps}
models:
  Nano: {base: rtdetr-nano}
  YOLO: {base: yolov8n, columns: {Params: {measure: params, classes: 80, unit: MiB}}, note: Its size is a file's.}
tables:
  1:
    columns: [AP, Params, FPS]
    rows:
      near: {Nano: "91.25 692,200 50", YOLO: 88.5 12.04 60}
      far: {Nano: "77.75 692,196 50"}
"""


def run(folder, *options, status=0):
    return bench("run", "--suite", "mine.yaml", "--device", "cpu", *options, cwd=folder, status=status)


def read(folder, name):
    return list(csv.DictReader((folder / "reports" / f"{name}.csv").read_text().splitlines()))


@pytest.fixture(scope="module")
def finished(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    shutil.copytree(scenes.root, folder / "scenes")
    (folder / "scenes/generated.json").unlink()  # generated data is never taken for a paper's
    write_dataset(folder / "other", "yolo", LABELS)
    write(folder / "mine.yaml", SUITE)
    write(folder / "draft.yaml", PAPER)
    todo = [row["stages"] for row in json.loads(run(folder, "--plan", "--json").stdout)["runs"]]
    assert todo == [["train", "infer", "score"]] * 3 + [["infer", "score"]]
    run(folder)
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "elsewhere")


def test_each_row_says_what_it_read_and_how_it_trained(finished):
    rows = read(finished, "mine/t")
    assert [(row["dataset"], row["tested_on"], row["seeds"]) for row in rows] == [
        ("scenes", "other", "1"),
        ("scenes", "", "1"),
        ("other", "", "1"),
        ("scenes", "", "1"),
    ]
    assert ["evaluate-only" in row["labels"] for row in rows] == [True, False, False, False]
    assert ["own recipe" in row["labels"] for row in rows] == [False, False, False, True]
    assert int(rows[2]["params"]) > int(rows[1]["params"]), "the other dataset has two classes"
    text = (finished / "reports/mine/t.md").read_text()
    assert "50%: own recipe, efpnet-paper with input\\_size=64, epochs=1, batch\\_size=4, mosaic=1" in text
    assert "| scenes, tested on other |" in text and "'bird' is left out" in text


def test_an_evaluate_only_row_uses_the_weights_and_validation_of_its_training_data(finished):
    rows = json.loads((finished / "results/mine.lock.json").read_text())["tables"][0]["rows"]
    (across,), (within,) = rows[0]["runs"], rows[1]["runs"]
    assert across["train"] == within["train"] and len(list(finished.glob("results/train/*"))) == 3
    scores = [json.loads((finished / f"results/score/{keys['score']}.json").read_text()) for keys in (across, within)]
    assert (scores[0]["threshold"], scores[0]["validation"]) == (scores[1]["threshold"], scores[1]["validation"])
    tested = np.load(finished / f"work_dirs/runs/{across['train']}/{across['infer']}-test.npz")
    assert set(tested["frames"]) == {0, 1, 2}


def test_classes_are_matched_by_name_and_shared_images_are_seen(tmp_path):
    trained = read_dataset(write_dataset(tmp_path / "a", "yolo", LABELS, classes=("Drone", "kite")))
    other = read_dataset(write_dataset(tmp_path / "b", "yolo", {"test": LABELS["test"]}))
    frames = with_test_split_of(trained, other).split("test").frames
    assert [(frame.labels.tolist(), frame.boxes[:, 0].round().tolist()) for frame in frames] == [
        ([0], [140]),
        ([], []),
        ([0], [70]),
    ]
    for shot, copy in enumerate([trained.frames[0], *other.frames[:2]]):
        scene(0, (320, 192), shot).save(copy.path)
    seen = audit(other.root).neighbours_in(audit(trained.root), "test", "train")
    assert count_near_duplicates(seen) == 2
    cars = read_dataset(write_dataset(tmp_path / "c", "yolo", LABELS, classes=("car", "van")))
    with pytest.raises(InputError, match="no box of a class that a has"):
        with_test_split_of(trained, cars)


def test_a_row_is_compared_only_with_one_on_the_same_test_labels(finished):
    rows = read(finished, "mine/t")
    assert [row["reference"] for row in rows] == [
        "",
        "",
        "rtdetr-nano on scenes, tested on other",
        "rtdetr-nano on scenes",
    ]
    assert [(row["no_verdict"], bool(row["ap50_diff"])) for row in rows[2:]] == [
        ("scored on other labels", False),
        ("one seed", True),
    ]
    assert [row["class"] for row in read(finished, "mine/classes/t")] == ["drone", "drone", "bird", "drone", "drone"]


def test_a_claim_of_accuracy_needs_the_papers_data(copy):
    claim = "claims: [{text: Nano wins, table: 1, dataset: near, model: Nano, against: YOLO, measure: ap}]"
    for paper, status in ((PAPER, "inconclusive"), (PAPER.replace("images: 28", "images: 29"), "not yet measured")):
        write(copy / "draft.yaml", paper.replace("{epochs: 1}", "{epochs: 1, input_size: 64, batch_size: 4}") + claim)
        (found,) = json.loads(run(copy, "--only", "cost", "--json").stdout)["claims"]
        assert found["status"] == status


def test_published_figures_stand_beside_ours_taken_the_same_way(finished):
    ours, (near, far, yolo) = read(finished, "mine/t"), read(finished, "mine/published/t")
    assert (near["Params_published"], near["Params_measured"], near["Params_difference"]) == ("692200", "692196", "-4")
    assert float(yolo["Params_measured"]) == pytest.approx(3_157_200 * 4 / 2**20)
    assert near["AP_measured"] == ours[1]["ap50_ultralytics"]
    assert float(near["AP_difference"]) == pytest.approx(float(near["AP_measured"]) - 91.25)
    assert near["FPS_measured"] == ours[1]["fps"] and near["FPS_difference"] == ""
    assert far["AP_published"] == far["AP_difference"] == "" and "other, not Far (5,000 images" in far["note"]
    assert not any("77.75" in path.read_text() for path in (finished / "reports/mine/published").iterdir())


@pytest.mark.parametrize(("options", "cause"), [(["--set", "epochs=2"], "epochs is 2"), (["--smoke"], "smoke test")])
def test_a_shortened_run_is_not_compared_with_published_accuracy(options, cause, copy):
    sheet = json.loads(run(copy, "--only", "cost", "--json", *options).stdout)["published"]["t"]
    assert "AP_published" not in sheet[0] and cause in sheet[0]["note"] and sheet[0]["Params_difference"] == -4


def test_without_one_dataset_its_rows_keep_their_accuracy_unless_they_changed(copy):
    before = read(copy, "mine/t")
    shutil.rmtree(copy / "other")
    assert "--data far=DIR" in run(copy, status=2).stderr
    run(copy, "--only", "cost")
    assert read(copy, "mine/t") == before
    run(copy, "--only", "cost", "--set", "flip=0")
    assert [row["seeds"] for row in read(copy, "mine/t")] == ["0"] * 4


def test_folders_are_given_by_name(copy):
    moved = shutil.move(copy / "other", copy / "a=b")
    assert "NAME=DIR" in run(copy, "--data", "scenes", status=2).stderr
    assert "Did you mean 'far'" in run(copy, "--data", "farr=x", status=2).stderr
    frame = api.run(copy / "mine.yaml", data={"far": moved}, out=copy, device="cpu", quiet=True)
    assert (
        frame.dataset.tolist() == ["scenes", "scenes", "a=b", "scenes"] and len(list(copy.glob("results/train/*"))) == 3
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_both_sheets_compile(copy):
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\input{published/t}\end{document}"
    command = ["pdflatex", "-halt-on-error", "-jobname=paper", document]
    done = subprocess.run(command, cwd=copy / "reports/mine", capture_output=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(("suite", "rows"), [("tib", [6, 3, 8, 7]), ("drone-detection-v2", [11, 8, 2])])
def test_a_papers_suite_passes_a_smoke_test_on_other_data(suite, rows, scenes, tmp_path):
    report = json.loads(bench("run", "--suite", suite, "--data", scenes.root, "--smoke", "--json", cwd=tmp_path).stdout)
    assert [len(table) for table in report["tables"].values()] == rows
    for row in (row for table in report["tables"].values() for row in table):
        assert row["dataset"] == "scenes" and None not in [row[name] for name in ("ap50", "gflops", "params", "fps")]
    assert not any("mAP50_published" in row for table in report["published"].values() for row in table)


@pytest.mark.slow
@needs_real_data
@pytest.mark.parametrize(("suite", "rows"), [("drone-vs-bird", [8, 7]), ("visdrone", [2]), ("four-datasets", [8])])
def test_a_papers_suite_passes_a_smoke_test_in_its_own_layouts(suite, rows, tmp_path):
    clips, unsplit = SHARED_DATA / "formats/drone-vs-bird/clips", {f"Drone ({n}).jpg": scene(n) for n in range(12)}
    visdrone = {f"VisDrone2019-DET-{s}/{n}.jpg": scene(n) for n, s in enumerate(("train", "val", "test-dev") * 2)}
    data = {
        "drone-vs-bird": [clips],
        "visdrone": [write_yolo(tmp_path / "visdrone", visdrone, "10,10,20,20,1,4,0,0\n90,90,50,50,0,0,0,0")],
        "four-datasets": [
            f"tib={write_dataset(tmp_path / 'tib', 'tib', LABELS)}",
            f"drone-vs-bird={clips}",
            f"dut={SHARED_DATA / 'dut-960'}",
            f"uett4k={write_yolo(tmp_path / 'uett4k', unsplit)}",
        ],
    }[suite]
    options = [f"--data={folder}" for folder in data]
    tables = json.loads(bench("run", "--suite", suite, *options, "--smoke", "--json", cwd=tmp_path).stdout)["tables"]
    assert [len(table) for table in tables.values()] == rows
    for row in (row for table in tables.values() for row in table):
        assert None not in [row[name] for name in ("ap50", "gflops", "params", "fps")]
        assert (row.get("ap_visdrone") is not None) == (suite == "visdrone")
