"""`bench run` from end to end, on a suite that trains in seconds."""

import getpass
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support import LABELS, bench, csv_rows, write, write_dataset

import bench as api
from bench.execute.machine import find_machine
from bench.store.keys import digest
from bench.suite.models import resolve_model, with_classes

SUITE = """
data: scenes
recipe: {base: crops, input_size: 64, epochs: 2, steps_per_epoch: 3, batch_size: 4, mined_frames: 2}
seeds: 1
models: [rtdetr-nano, {name: ours, base: rtdetr-nano, upsample: dysample}]
ablation: {base: rtdetr-nano, factors: {B: {upsample: dysample}}}
"""


def run(folder, *options, status=0):
    return bench("run", "--suite", "mine.yaml", "--device", "cpu", *options, cwd=folder, status=status)


def plan(folder, *options):
    return [
        (row["stages"], row["status"]) for row in json.loads(run(folder, "--plan", "--json", *options).stdout)["runs"]
    ]


def table(folder, name="mine/comparison"):
    return csv_rows(folder / "reports" / f"{name}.csv")


def records(folder, stage="*"):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob(f"results/{stage}/*.json")}


@pytest.fixture(scope="module")
def finished(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    shutil.copytree(scenes.root, folder / "scenes")
    write(folder / "mine.yaml", SUITE)
    assert "ours, seed 0: epoch 2/2" in run(folder).stderr
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "elsewhere")


def test_tables_are_filled_and_a_shared_row_trains_once(finished):
    comparison, ablation = table(finished), table(finished, "mine/ablation")
    assert [row["model"] for row in comparison + ablation] == ["rtdetr-nano", "ours", "rtdetr-nano", "rtdetr-nano + B"]
    assert all(value != "" for row in comparison for value in list(row.values())[:11])
    assert len(records(finished, "train")) == 2 and comparison[1]["ap50"] == ablation[1]["ap50"]
    one_tile = json.loads(bench("cost", "rtdetr-nano", "--size", 64, "--json").stdout)
    assert int(comparison[0]["tiles"]) == 9  # 4 x 2 at native size, and the whole frame
    assert float(comparison[0]["gflops"]) == pytest.approx(9 * one_tile["gflops"], abs=1e-6)


def test_a_lone_validation_is_the_one_that_is_scored(finished):
    trained, scored = ([json.loads(text) for text in records(finished, s).values()] for s in ("train", "score"))
    assert {record["validation_runtime"] for record in trained} == {"eager-fp32"}
    assert sorted(r["validations"][0]["ap"] for r in trained) == sorted(r["validation"]["ap"] for r in scored)


def test_records_are_small_and_private(finished):
    for content in records(finished).values():
        assert len(content) < 100_000 and b'"/' not in content and f'"{getpass.getuser()}"'.encode() not in content


def test_a_moved_folder_and_a_renamed_row_redo_nothing(copy, finished):
    write(copy / "mine.yaml", SUITE.replace("ours", "renamed"))
    shutil.rmtree(copy / "work_dirs")
    assert "epoch" not in run(copy).stderr
    assert records(copy) == records(finished) and table(copy)[1]["model"] == "renamed"


def test_a_change_redoes_only_the_stages_after_it(copy):
    everything = ["train", "infer", "score"]
    assert plan(copy, "--seeds", 2) == [([], "reused")] * 2 + [(everything, "new")] * 2
    assert plan(copy, "--set", "epochs=3") == [(everything, "stale: recipe.epochs changed")] * 2
    for split, expected in (
        ("test", (["score"], "stale: labels.test changed")),
        ("train", (everything, "stale: data.train.labels changed")),
    ):
        path = copy / f"scenes/annotations/{split}.json"
        labels = json.loads(path.read_text())
        labels["annotations"][0]["bbox"][0] += 1
        write(path, json.dumps(labels))
        assert plan(copy) == [expected] * 2


def test_new_inference_settings_predict_again_without_training(copy):
    write(copy / "mine.yaml", SUITE + "inference: {score_floor: 0.002}")
    assert plan(copy) == [(["infer", "score"], "stale: protocol.score_floor changed")] * 2
    run(copy, "--only", "infer,score")
    assert (len(records(copy, "train")), len(records(copy, "score"))) == (2, 4)


def test_a_report_needs_records_alone_and_no_torch(finished, tmp_path):
    shutil.copytree(finished / "results", tmp_path / "results")
    program = "import sys; sys.modules['torch'] = None; from bench.cli.app import main; main()"
    subprocess.run([sys.executable, "-c", program, "report", "--suite", "mine"], cwd=tmp_path, check=True)
    for path in (finished / "reports/mine").rglob("*.*"):
        if "pictures" not in path.parts:
            assert (tmp_path / path.relative_to(finished)).read_bytes() == path.read_bytes()


def test_pictures_are_kept_out_of_git_and_outlive_the_weights_but_not_their_runs(copy):
    folder = copy / "reports/mine/pictures"
    names = {f"{name}.{suffix}" for name in ("detections", "heatmaps", "upsampling") for suffix in ("png", "pdf")}
    shutil.rmtree(copy / "work_dirs")
    run(copy)
    assert names < {path.name for path in (folder / "ablation").iterdir()} and (folder / ".gitignore").exists()
    assert (folder / "pictures.html").read_text().count("data:image/png") == 6
    run(copy, "--only", "cost", "--set", "epochs=3")
    assert not list(folder.rglob("*.png"))


def test_cost_and_speed_without_the_data_keep_the_accuracy(copy):
    before = table(copy)
    shutil.rmtree(copy / "scenes")
    run(copy, "--only", "cost,speed")
    assert table(copy) == before


def test_a_smoke_test_leaves_real_results_alone(copy):
    before = table(copy)
    run(copy, "--smoke")
    assert table(copy) == before and table(copy, "mine-smoke/comparison")[0]["labels"].startswith("smoke")
    assert plan(copy, "--smoke") == [(["train", "infer", "score"], "new")] * 2


def test_a_failed_run_is_a_gap_and_exits_1(copy):
    done = run(copy, "--set", "learning_rate=1e30", "--only", "train,infer,score", status=1)
    assert done.stderr.count("the loss is not finite") >= 2
    run(copy, "--set", "learning_rate=1e30", "--only", "cost")
    assert [(row["seeds"], row["seeds_failed"], row["ap50"]) for row in table(copy)] == [("0", "1", "")] * 2
    assert (
        "ours: Seed 0 failed: FloatingPointError: the loss is not" in (copy / "reports/mine/comparison.md").read_text()
    )


def test_a_second_seed_brings_verdicts_and_a_draft_comes_before_it(copy):
    longer = ("--set", "steps_per_epoch=15")  # runs that all score zero get no verdict
    log = run(copy, "--seeds", 3, "--jobs", 1, "--only", "train,infer,score", *longer).stderr
    assert log.index("ours, seed 1: test") < log.index("Seed 1 is done. Draft tables") < log.index("ours, seed 2")
    assert table(copy)[1]["verdict"] == "inconclusive" and float(table(copy)[1]["ap50_low"]) < 0


def test_results_of_release_0_1_open_whole_and_its_models_keep_their_keys(tmp_path):
    stored = Path(__file__).parent / "release-0.1"
    shutil.copytree(stored / "results", tmp_path / "results")
    bench("report", "--suite", "mine", cwd=tmp_path)
    before = csv_rows(stored / "comparison.csv")
    assert [{name: row[name] for name in before[0]} for row in table(tmp_path)] == before
    (record,) = records(tmp_path, "train").values()
    assert digest(json.loads(record)["settings"]["model"]) == digest(
        with_classes(resolve_model("efpnet-nano"), 1).config
    )


def test_results_of_a_machine_with_another_precision_merge_by_copying(copy, finished, monkeypatch):
    here = find_machine("cpu")
    monkeypatch.setattr("bench.execute.command.find_machine", lambda _: replace(here, has_bf16=not here.has_bf16))
    write(copy / "mine.yaml", SUITE + "tables: {more: {models: [csce-detr-nano]}}")
    api.run(copy / "mine.yaml", out=copy / "other", tables="more", only="train,infer,score,cost", quiet=True)
    shutil.copytree(copy / "other/results", copy / "results", dirs_exist_ok=True)
    assert plan(copy) == [([], "reused")] * 3 and "epoch" not in run(copy, "--only", "score").stderr
    assert table(copy) == table(finished) and table(copy, "mine/more") == table(copy / "other", "mine/more")


def test_cut_weights_are_trained_again_when_they_are_needed(copy):
    for path in copy.glob("work_dirs/runs/*/weights.pt"):
        path.write_bytes(path.read_bytes()[:1000])
    assert plan(copy) == [([], "reused")] * 2
    write(copy / "mine.yaml", SUITE + "inference: {score_floor: 0.002}")
    assert plan(copy) == [(["train", "infer", "score"], "stale: its weights are gone")] * 2


def test_python_gives_the_same_table(copy):
    frame = api.run(copy / "mine.yaml", out=copy, device="cpu", quiet=True)
    assert frame.equals(api.load_results("mine", out=copy))
    assert frame[frame.table == "comparison"].gflops.tolist() == pytest.approx(
        [float(r["gflops"]) for r in table(copy)], abs=1e-6
    )


def test_the_papers_recipe_passes_a_smoke_test_on_tibs_layout(tmp_path):
    write_dataset(tmp_path / "data/tib", "tib", LABELS)
    write(tmp_path / "mine.yaml", "data: {name: tib}\nrecipe: efpnet-paper\nmodels: [efpnet-nano]")
    run(tmp_path, "--smoke")
    (row,) = table(tmp_path)
    assert (row["seeds"], row["input_size"], row["tiles"], row["labels"]) == ("1", "640", "1", "smoke; narrow model")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --suite tib", "Get it from https://github.com/kyn0v/TIB-Net and unpack it in data/tib"),
        ("run --suite four-datasets --data .", "give each as NAME=DIR"),
        ("cost dino --size 128", "at least 224 px"),
        ("run --suite quik", "Did you mean 'quick'"),
        ("run --suite quick --data .", "no labelled images in a known layout"),
        ("run --suite tib --set epoch=3", "--set: unknown field 'epoch'"),
        ("run --suite tib --only costs", "Did you mean 'cost'"),
        ("run --suite tib --device gpu", "is not a device"),
        ("report --suite tib", "no results of 'tib'"),
        ("cost efpnet --size 100", "multiple of 32"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(arguments, message, tmp_path):
    assert message in bench(*arguments.split(), cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_help_imports_nothing_heavy():
    program = "import sys, bench.cli.app; assert not {'torch', 'numpy', 'pandas', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
