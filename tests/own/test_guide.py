"""docs/guide.md as it is written, with a shorter recipe, and then what a user does with its results."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from support import bench, csv_rows, scene, weights_of, write, write_video

import bench as api
from bench.data.detections import Detections
from bench.deploy.card import open_trained
from bench.gate.observe import _without_code
from bench.store.lock import read_lock
from bench.store.records import Store

DOCS = Path(__file__).parents[2] / "docs"
SHORT = {"input_size": 64, "epochs": 1, "steps_per_epoch": 40, "batch_size": 8}
EVERYTHING = ["train", "infer", "score"]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def followed(scenes, tmp_path_factory):
    """The folder that the guide leaves, and what each of its commands printed."""
    home = tmp_path_factory.mktemp("home")
    shutil.copytree(scenes.root, home / "data/mydrones")
    folder, printed = home / "my study", {}
    folder.mkdir()
    environment = os.environ | {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    options = "".join(f" --set {field}={value}" for field, value in SHORT.items()) + " --device cpu"
    for language, text in blocks("guide.md"):
        if language != "sh":
            write(folder / text.split()[1], text)
        for line in text.splitlines() if language == "sh" else ():
            command = line + options * line.startswith("bench run")
            done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            printed[line] = done.stdout + done.stderr
    return folder, printed


@pytest.fixture
def study(followed, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(followed[0].parent))
    monkeypatch.chdir(shutil.copytree(followed[0], tmp_path / "moved"))
    return Path.cwd()


def plan(**options):
    return [(run.stages, run.status) for run in api.plan("mine.yaml", overrides=SHORT, device="cpu", **options).runs]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_it_ends_in_a_table_with_a_verdict_and_later_seeds_train_alone(followed):
    folder, printed = followed
    base, ours = csv_rows(folder / "reports/mine/comparison.csv")
    assert (ours["seeds"], ours["verdict"]) == ("3", "inconclusive") and float(ours["fps"]) > 0
    assert int(ours["params"]) - int(base["params"]) == 2 * (64 * 9 + 64)
    assert r"\toprule" in printed["cat reports/mine/comparison.tex"]
    assert "channels=64: x (1, 64, 4, 4) -> (1, 64, 8, 8)" in printed["bench list rtdetr-nano --size 128"]
    last = printed["bench run --suite mine.yaml"]
    assert "4 to do" in last and "2 reused" in last and "seed 0: epoch" not in last
    assert not any(b"my study" in path.read_bytes() for path in folder.glob("[rw][ei][sn]*/**/*.*"))


def test_code_retrains_its_rows_alone_and_comments_and_names_retrain_nothing(study):
    edit(study / "mymod.py", "    def forward(self, x):", '    # why\n    def forward(self,x):\n        """How."""')
    (study / "mymod.py").rename(study / "better.py")
    edit(
        study / "mine.yaml",
        "name: ours, base: rtdetr-nano, upsample: mymod",
        "name: v2, base: rtdetr-nano, upsample: better",
    )
    assert plan() == [([], "reused")] * 6
    edit(study / "mine.yaml", "v2", "ours")
    edit(study / "better.py", "bilinear", "bicubic")
    assert plan(seeds=1) == [([], "reused"), (EVERYTHING, "stale: the code in better.py changed")]


def test_the_gate_judges_an_edited_module_and_does_not_call_it_stale():
    def model(code, option):
        return _without_code({"type": "RTDETR", "upsample": {"code": {"__main__": code}, "options": option}})

    assert model("a", 1) == model("b", 1) != model("a", 2)


def test_a_table_says_when_its_rows_were_not_timed_in_turn(study):
    table = study / "reports/mine/comparison.md"
    assert "separate timings" not in table.read_text()
    path = next(study.glob("results/speed/*.json"))
    record = json.loads(path.read_text())
    write(path, json.dumps(record | {"yardstick_ms": 1.25 * record["yardstick_ms"]}))
    bench("report", "--suite", "mine")
    assert "2 separate timings, between which a fixed network's time differed by 25" in table.read_text()


def test_new_inference_settings_need_no_training(study):
    write(study / "mine.yaml", (study / "mine.yaml").read_text() + "inference: {tile_overlap: 8}")
    assert plan(seeds=1) == [(["infer", "score"], "stale: protocol.tile_overlap changed")] * 2


def test_pycocotools_gives_the_runs_ap_from_the_exported_files(study):
    # So short a run may hit no target at all, so some are put near its own boxes.
    labels = shutil.copytree(Path("~/data/mydrones").expanduser(), study / "easier") / "annotations/test.json"
    truth, found = (json.loads(path.read_text()) for path in (labels, study / "winner/test.predictions.json"))
    for number, row in enumerate(found[::7], 1000):
        left, top, width, height = row["bbox"]
        near = {"id": number, "bbox": [left, top, 0.8 * width, height], "area": 0.8 * width * height, "iscrowd": 0}
        truth["annotations"].append(near | {name: row[name] for name in ("image_id", "category_id")})
    write(labels, json.dumps(truth))
    api.run("mine.yaml", data="easier", overrides=SHORT, device="cpu", only="score", quiet=True)
    api.export("mine/ours", formats="coco", to="winner")

    ((_, program),) = [block for block in blocks("deploying.md") if block[0] == "python"]
    exec(program, names := {})
    card = json.loads((study / "winner/model.json").read_text())
    runs = json.loads(bench("explain", "--suite", "mine", "comparison", "ours", "--json").stdout)["runs"]
    (run,) = [run for run in runs if card["key"] in run["records"]["train"]]
    assert 1 < run["ap"] == pytest.approx(names["ap"], abs=1e-9) and card["threshold"] == run["threshold"]


def test_exported_predictions_import_as_a_row_with_the_same_figures_and_interval(study):
    for seed in range(3):
        api.export("mine/ours", seed=seed, formats="coco", to=f"theirs/seed [{seed}]")
    files = "predictions: theirs/*/test.predictions.json, val_predictions: theirs/*/val.predictions.json"
    write(study / "mine.yaml", (study / "mine.yaml").read_text() + f"  - {{name: theirs, {files}}}")
    _, ours, theirs = api.run("mine.yaml", overrides=SHORT, device="cpu", only="score", quiet=True).to_dict("records")
    for column in ("seeds", "precision", "recall", "ap50", "ap", "ap_sd", "ap50_low", "ap50_high"):
        assert theirs[column] == pytest.approx(ours[column], abs=1e-9)
    assert theirs["labels"].startswith("imported") and np.isnan(theirs["gflops"])
    assert all("theirs (imported)" in (study / f"reports/mine/comparison.{kind}").read_text() for kind in ("tex", "md"))
    assert "narrow model; reduced recipe)" in (study / "reports/mine/comparison.md").read_text().splitlines()[0]
    gate = ["check", "--suite", "mine.yaml", "--baseline", "b.json", "--records", "--only", "cost,score"]
    gate += [word for field, value in SHORT.items() for word in ("--set", f"{field}={value}")]
    checks = json.loads(bench(*gate, "--update", "--json").stdout)["checks"]
    assert [check["figure"] for check in checks if check["row"] == "theirs"] == ["ap50", "ap"]


def test_predict_gives_the_scored_boxes_from_the_threshold_up_with_the_code_that_was_trained(study):
    (study / "mymod.py").unlink()
    scored = json.loads((study / "winner/test.predictions.json").read_text())
    threshold = json.loads((study / "winner/model.json").read_text())["threshold"]
    expected = np.array([[*row["bbox"], row["score"]] for row in scored if row["score"] >= threshold])
    assert 0 < len(expected) < len(scored) and len(list(study.glob("predictions/*/*/*.boxes.jpg"))) == 8
    done = api.predict("mine/ours", "~/data/mydrones/test", runtime="eager", draw=False, device="cpu", quiet=True)
    written = json.loads(done.results.read_text())
    np.testing.assert_allclose([[*row["bbox"], row["score"]] for row in written], expected, atol=1e-3)
    shutil.rmtree(study / "results")
    image, first = "~/data/mydrones/" + scored[0]["file_name"], scored[0]
    for run in ("winner", "winner/model.onnx"):
        boxes = api.load_detector(run, threshold=0, runtime="eager" if run == "winner" else "auto", device="cpu")(image)
        np.testing.assert_allclose(
            [*boxes.corners[0, :2], boxes.scores[0]], [*first["bbox"][:2], first["score"]], atol=1e-3
        )


def test_another_runtime_gets_its_own_columns_from_the_same_weights_and_is_what_predict_uses(study):
    detector = api.load_detector("mine/ours", seed=0, device="cpu")
    assert detector.runtime == f"fused-{detector.card.precision}"
    column, before = detector.runtime.replace("-", "_"), weights_of(study)
    write(study / "mine.yaml", (study / "mine.yaml").read_text() + "runtimes: fused")
    assert plan(seeds=1) == [([], "reused")] * 2 + [(["infer", "score"], "new")] * 2
    options = {"overrides": SHORT, "device": "cpu", "quiet": True}
    _, ours = api.run("mine.yaml", seeds=1, only="infer,score,speed", **options).to_dict("records")
    assert ours[f"ap50_{column}"] == pytest.approx(ours["ap50"], abs=3) and ours[f"fps_{column}"] != ours["fps"] > 0
    assert f"AP50 ({detector.runtime})" in (study / "reports/mine/comparison.md").read_text()
    assert weights_of(study) == before and api.status("mine")[0].counts["done"] == 4

    keys = read_lock(Store(study), "mine").rows[1].runtimes[detector.runtime].runs[0]
    scored = Detections.load(Store(study).run(keys.train).predictions(keys.infer, "test"))
    detector.threshold = scored.scores[scored.frames == 0][2] - 0.001
    found = detector(sorted(Path("~/data/mydrones/test").expanduser().iterdir())[0])
    np.testing.assert_allclose(found.scores[:3], scored.scores[:3], atol=1e-3)

    # A mean over fewer seeds would look like the runtime's doing.
    assert api.run("mine.yaml", only="speed", **options)[f"ap50_{column}"].isna().all()


def test_a_folder_with_a_video_and_a_damaged_image_loses_nothing_else(study):
    write_video(study / "clips/día 1/A.MP4", [scene(0, (162, 96), shot) for shot in range(5)], rotation=90)
    Image.new("L", (33, 17)).save(study / "clips/small.png")
    write(study / "clips/cut.jpg", b"\xff\xd8")
    before = sorted((study / "clips").rglob("*"))
    with pytest.raises(api.InputError, match=r"cut\.jpg: cannot be read(.|\n)*The rest is in"):
        api.predict("ours", "clips", to="found", threshold=0, device="cpu", quiet=True)
    rows = json.loads((study / "found/predictions.json").read_text())
    assert {(row["frame"], row["seconds"]) for row in rows if "frame" in row} == {(n, n / 25) for n in range(5)}
    with av.open(study / "found/día 1/A.MP4.boxes.mp4") as video:
        assert [(f.width, f.height, f.time) for f in video.decode()] == [(96, 162, n / 25) for n in range(5)]
    assert (study / "found/small.png.boxes.jpg").exists() and sorted((study / "clips").rglob("*")) == before


def test_every_name_of_a_run_finds_it_and_validation_chooses(study):
    key = open_trained("mine/ours", seed=1).card.key
    assert {open_trained(name).card.key for name in (key[:8], f"work_dirs/runs/{key}/weights.pt")} == {key}
    (study / "results/mine.lock.json").rename(study / "lock")
    assert open_trained(key).card.key == key
    (study / "lock").rename(study / "results/mine.lock.json")
    for seed, (validation, test) in enumerate([(5, 90), (6, 10), (4, 20)]):
        path = study / f"results/score/{open_trained('ours', seed=seed).found.keys.score}.json"
        record = json.loads(path.read_text())
        record["validation"] |= {"ap": 90 + validation, "ap50": 100}
        record["metrics"]["ap"] = test
        write(path, json.dumps(record))
    assert open_trained("mine").card.key == key


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict mine/our mymod.py", "Did you mean 'mine/ours'"),
        ("predict mine mymod.py", "is no image or video"),
        ("predict mine .", "lies inside"),
        ("predict mine reports --to other", "is another program's"),
        ("predict mine ~/data/mydrones --runtime openvimo", "Did you mean 'openvino'"),
        ("predict winner/model.onnx ~/data/mydrones --runtime fused", "runs on onnxruntime alone"),
        ("run --suite mine.yaml --set execution=graphs --device cpu", "needs a GPU"),
        ("export mine/ours --seed 7", "no finished seed 7"),
        ("export mine/rtdetr-nano --to winner", "holds another model"),
        ("export mine --format onx", "Did you mean 'onnx'"),
    ],
)
def test_bad_input_exits_2(study, arguments, message):
    write(study / "other/predictions.json", '[{"image_id": 1}]')
    assert message in bench(*arguments.split(), status=2).stderr


def test_a_row_starts_from_a_runs_weights_and_is_marked_where_they_saw_its_test_images(study):
    shutil.copytree(Path("~/data/mydrones").expanduser(), study / "swapped")
    for old, new in (("train", "x"), ("test", "train"), ("x", "test")):
        for name in ("{}", "annotations/{}.json"):
            (study / "swapped" / name.format(old)).rename(study / "swapped" / name.format(new))
    write(study / "tuned.yaml", "data: swapped\nrecipe: crops\nmodels: [{base: efpnet-nano, weights: mine/ours}]")
    frozen = SHORT | {"steps_per_epoch": 1, "learning_rate": 1e-9}
    (row,) = api.run("tuned.yaml", seeds=1, overrides=frozen, only=EVERYTHING, device="cpu", quiet=True).itertuples()
    assert {"fine-tuned", "leaking split"} < set(row.labels.split("; "))
    assert "16 held-out images trained the weights" in (study / "reports/tuned/comparison.md").read_text()
    import torch

    before, after = (torch.load(open_trained(name).folder.weights)["state_dict"] for name in ("mine/ours", "tuned"))
    name = "network.backbone.stem.0.conv.weight"
    torch.testing.assert_close(before[name], after[name])
