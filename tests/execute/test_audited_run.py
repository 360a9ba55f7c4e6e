"""What the audit means for `bench run`."""

import csv
import json
import os
import shutil

import pytest
from support import audit, bench, scene, truth_as_results, write, write_yolo

from bench.execute.machine import find_machine
from bench.execute.plan import make_plan
from bench.store.records import Store
from bench.suite.expand import load_suite

SUITE = """
data: {path: set, classes: {drone: [0, 1]}}
recipe: {base: crops, input_size: 64, epochs: 1, steps_per_epoch: 2, batch_size: 2}
seeds: 1
models: [rtdetr-nano]
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """With no validation split, and a test image that is another shot of a training scene."""
    folder = tmp_path_factory.mktemp("audited")
    images = {f"train/{n}.jpg": scene(n) for n in range(6)} | {"test/a.jpg": scene(0, shot=1), "test/b.jpg": scene(9)}
    write_yolo(folder / "set", images, "0 0.5 0.5 0.1 0.1\n1 0.2 0.2 0.1 0.1")
    write(folder / "mine.yaml", SUITE)
    assert "near-duplicate" in bench("run", "--suite", "mine.yaml", "--device", "cpu", cwd=folder).stderr
    return folder


def test_tables_say_that_the_split_leaks_what_was_made_and_which_classes(finished):
    (row,) = csv.DictReader((finished / "reports/mine/comparison.csv").read_text().splitlines())
    (lists,) = (finished / "results/splits").iterdir()
    assert "leaking split" in row["labels"] and (lists / "test.txt").read_text() == "test/a.jpg\ntest/b.jpg\n"
    assert [len((lists / f"{name}.txt").read_text().split()) for name in ("train", "val")] == [5, 1]
    for suffix in ("md", "tex"):
        text = (finished / f"reports/mine/comparison.{suffix}").read_text()
        assert "leaking split" in text and "1 of 3 held-out images have a near-duplicate" in text
        assert f"The val split was made by scene; the lists are in results/splits/{lists.name}" in text
        assert "Classes kept: drone (0 + 1)" in text


@pytest.mark.parametrize(("split", "stages"), [("train", 3), ("val", 3), ("test", 1)])
def test_one_changed_digit_makes_the_runs_stale_though_size_and_time_are_kept(split, stages, finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "copy")

    def planned():
        return json.loads(
            bench("run", "--suite", "mine.yaml", "--device", "cpu", "--plan", "--json", cwd=folder).stdout
        )

    assert planned()["runs"][0]["status"] == "reused"
    name = next(folder.glob(f"results/splits/*/{split}.txt")).read_text().split()[0]
    path = (folder / "set" / name).with_suffix(".txt")
    before = path.stat()
    write(path, path.read_text().replace("0.5", "0.6", 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    (run,) = planned()["runs"]
    assert path.stat().st_size == before.st_size and len(run["stages"]) == stages and split in run["status"]


def test_score_makes_the_same_split_as_run(finished, tmp_path):
    dataset = audit(shutil.copytree(finished / "set", tmp_path / "set")).dataset
    assert dataset.split("val").frames[0].path.name in next(finished.glob("results/splits/*/val.txt")).read_text()
    write(tmp_path / "truth.json", json.dumps(truth_as_results(dataset, "val")))
    done = bench("score", "--data", "set", "--split", "val", "--predictions", "truth.json", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["ap"] == pytest.approx(100) and "made by scene" in done.stderr


@pytest.mark.parametrize(("stated", "cap"), [("", 500), ("inference: {max_detections: 300}", 300)])
def test_visdrone_has_its_own_cap_unless_the_suite_states_one(stated, cap, tmp_path):
    images = {f"{split}/{n}.jpg": scene(n) for n, split in enumerate(("train", "val", "test"))}
    write_yolo(tmp_path / "set", images, "10,10,20,20,1,4,0,0")
    suite = load_suite(write(tmp_path / "mine.yaml", f"data: set\nmodels: [rtdetr-nano]\n{stated}"))
    assert make_plan(suite, Store.at(tmp_path), find_machine("cpu")).runs[0].protocol.max_detections == cap
