"""Every family learns through `bench run`: it must find the drones in five real crops that it trains on."""

import json
import os
from pathlib import Path

import pytest
from PIL import Image
from support import SHARED_DATA, bench, write

from bench.data.read import read_dataset

pytestmark = pytest.mark.slow
FRAMES = Path(os.environ.get("BENCH_TEST_DATA", SHARED_DATA / "dut-960"))
SIDE, CROPS = 128, 5
PLAIN = dict.fromkeys(["zoom", "shift", "flip", "hue", "saturation", "brightness", "warmup_bias_rate"], 0)
# The input's side, the steps and the learning rate.
RUNS = {
    "rtdetr-r18": (128, 200, 2e-4),
    "rtdetr-hgnetv2": (128, 300, 2e-4),
    "rtdetr-fasternet": (128, 200, 2e-4),
    "rtdetr-efficientvit": (128, 200, 2e-4),
    "efpnet": (128, 200, 2e-4),
    "csce-detr": (128, 350, 2e-4),
    "uav-detr": (128, 200, 2e-4),
    # Enlarged: the task-aligned assigner gives a target far smaller than the first boxes, of 120 px, almost no weight.
    "yolov5m": (256, 300, 1e-3),
    "yolov8n": (256, 300, 1e-3),
    "yolo11n": (256, 300, 1e-3),
    "yolov7": (128, 300, 1e-3),
    "spotter": (128, 200, 1e-3),
    "faster-rcnn": (128, 100, 2e-4),
    "ssd": (128, 200, 1e-4),
    "deformable-detr": (128, 200, 2e-4),
    "dino": (224, 100, 2e-4),
}


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    """The same crops as train, val and test, each with one drone at a place of its own."""
    if not FRAMES.is_dir():
        pytest.skip("set BENCH_TEST_DATA to a dataset of real frames")
    root = tmp_path_factory.mktemp("crops")
    frames = [f for f in read_dataset(FRAMES).split("train").frames if len(f.boxes) == 1]
    frames = [f for f in frames if f.boxes[0, 2:].min() >= 14 and f.boxes[0, 2:].max() <= 40]
    write(root / "data.yaml", "names: [drone]")
    for index, frame in enumerate(frames[:: len(frames) // CROPS][:CROPS]):
        x, y, width, height = frame.boxes[0]
        left, top = int(x) - 8 - 18 * index, int(y) - 8 - 18 * (2 * index % CROPS)
        crop = Image.open(frame.path).crop((left, top, left + SIDE, top + SIDE))
        box = (x - left + width / 2, y - top + height / 2, width, height)
        for split in ("train", "val", "test"):
            write(root / split / f"labels/{index}.txt", " ".join(["0", *(str(value / SIDE) for value in box)]))
            (root / split / "images").mkdir(exist_ok=True)
            crop.save(root / split / f"images/{index}.png")
    return root


@pytest.mark.parametrize("model", RUNS)
def test_it_reaches_an_ap50_of_90(model, crops, tmp_path):
    side, steps, rate = RUNS[model]
    recipe = PLAIN | {"input_size": side, "batch_size": CROPS, "learning_rate": rate, "ema_share": 0.05}
    recipe |= {"epochs": steps // 50, "steps_per_epoch": 50, "schedule": "cosine"}
    suite = write(
        tmp_path / "s.yaml", json.dumps({"data": str(crops), "recipe": recipe, "models": [model], "seeds": 1})
    )
    done = bench("run", "--suite", suite, "--only", "train,infer,score", "--json", cwd=tmp_path)
    (row,) = json.loads(done.stdout)["tables"]["comparison"]
    record = json.loads(next(tmp_path.glob("results/train/*")).read_text())
    curve = [round(validation["ap50"]) for validation in record["validations"]]
    print(
        f"\n{model}: AP50 {row['ap50']:.1f}, {steps} steps at {side} px, {record['seconds']:.0f} s; every 50: {curve}"
    )
    assert row["ap50"] >= 90
