"""Ultralytics at work, saying when each lap ends: `train|predict|race MODEL VARIANT DATA OUT DEVICE ...`."""

import itertools
import json
import os
import shutil
import sys
from pathlib import Path

import matplotlib
import torch

task, name, variant, data, out, device, *settings = sys.argv[1:]
data, out, threads = Path(data), Path(out), os.environ.get("OMP_NUM_THREADS")

# It would fetch a font, install packages and report its use.
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(out))
sys.modules["openvino_telemetry"] = None
(out / "Ultralytics").mkdir(parents=True, exist_ok=True)
shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), out / "Ultralytics/Arial.ttf")

from ultralytics import RTDETR, YOLO  # noqa: E402
from ultralytics.engine import trainer, validator  # noqa: E402
from ultralytics.utils import torch_utils  # noqa: E402

if threads:  # left alone, it keeps one core idle
    torch_utils.NUM_THREADS = int(threads)
family = RTDETR if name.startswith("rtdetr") else YOLO


def lap(*_):
    print("\nlap ends", flush=True)


def fit(**recipe):
    own = Path(__file__).with_name(name)
    model = family(str(own) if own.exists() else name)
    if variant == "bf16":
        # Its own option is for GPUs alone.
        trainer.autocast = validator.autocast = lambda *_, **__: torch.autocast(device, torch.bfloat16)
        model.add_callback("on_train_start", channels_last)
    model.add_callback("on_fit_epoch_end", lap)
    places = {"data": data / "data.yaml", "project": out, "name": variant, "exist_ok": True, "device": device}
    model.train(**recipe, **places, pretrained=False, plots=False, deterministic=False)


def train():
    """The papers' training: AdamW, a step for every batch, and no mosaic. It is stopped from outside."""
    fit(optimizer="AdamW", lr0=1e-4, batch=8, nbs=8, mosaic=0, imgsz=640, epochs=200)


def race(size, minutes):
    """Train against the clock, then write the last weights' boxes. Prediction and validation are off the clock."""
    # Its defaults step once in 64 images and warm up for three epochs, which would waste most of so short a run.
    short = {"optimizer": "AdamW", "lr0": 2e-3, "batch": 8, "nbs": 8, "warmup_epochs": 0.5, "warmup_bias_lr": 0}
    fit(**short, imgsz=int(size), time=float(minutes) / 60, cache="ram", val=False, close_mosaic=0)
    model = family(out / variant / "weights/last.pt")
    for split in ("val", "test"):
        rows = [
            {"file_name": Path(frame.path).name, "category_id": int(label), "score": score}
            | {"bbox": [left, top, right - left, bottom - top]}
            for frame in model.predict(data / "images" / split, conf=0.001, device=device, stream=True, verbose=False)
            for left, top, right, bottom, score, label in frame.boxes.data.tolist()
        ]
        (out / f"{split}.json").write_text(json.dumps(rows))


def channels_last(run):
    for model in (run.model, run.ema.ema):
        model.to(memory_format=torch.channels_last)


def predict():
    model, options = family(out / "shipped/weights/last.pt"), {} if variant == "shipped" else {"rect": False}
    if variant in ("openvino", "onnx"):
        unsimplified = {"simplify": False} if variant == "onnx" else {}  # onnxruntime does that itself
        model = family(model.export(format=variant, device="cpu", **unsimplified))
    if variant == "fp16":
        options["quantize"] = 16
    for _ in itertools.count():
        for path in sorted(data.glob("images/test/*")):
            with torch.autocast(device, torch.bfloat16, enabled=variant == "bf16"):
                model.predict(path, conf=0.25, device=device, verbose=False, **options)[0].boxes.xyxy.cpu()
        lap()


{"train": train, "predict": predict, "race": race}[task](*settings)
