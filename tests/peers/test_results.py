"""A file of Ultralytics' `save_json`, as a row."""

import shutil

import numpy as np
import pytest
from support import write

import bench


@pytest.mark.peers
def test_its_file_imports_as_it_is_with_its_own_ap(tmp_path, monkeypatch):
    from ultralytics import YOLO

    from bench.data.generate import generate
    from bench.data.read import read_dataset

    monkeypatch.setattr(np, "trapz", np.trapezoid, raising=False)  # its old name, which Ultralytics 8.3 calls
    generate(tmp_path / "scenes", {"train": 96, "val": 8, "test": 32}, (128, 128), seed=0)
    root = tmp_path / "yolo"
    for offset, (name, split) in enumerate(read_dataset(tmp_path / "scenes").splits.items()):
        for number, frame in enumerate(split.frames, start=1000 * offset):
            rows = (f"0 {(x + w / 2) / 128} {(y + h / 2) / 128} {w / 128} {h / 128}" for x, y, w, h in frame.boxes)
            write(root / name / f"labels/{number:05}.txt", "\n".join(rows))
            shutil.copy(frame.path, write(root / name / f"images/{number:05}.jpg", ""))
    data = write(root / "data.yaml", "train: train/images\nval: val/images\ntest: test/images\nnames: [drone]")
    model, shared = YOLO("yolov8n.yaml"), {"data": data, "imgsz": 256, "project": tmp_path / "runs", "plots": False}
    model.train(epochs=15, batch=8, nbs=8, mosaic=0, val=False, amp=False, workers=0, device="cpu", **shared)
    theirs = model.val(split="test", save_json=True, name="test", device="cpu", **shared)
    suite = write(tmp_path / "s.yaml", "data: yolo\nmodels: [{name: theirs, predictions: runs/test/predictions.json}]")
    (row,) = bench.run(suite, out=tmp_path / "out", quiet=True).itertuples()
    assert 10 < row.ap50_ultralytics == pytest.approx(100 * theirs.box.map50, abs=0.5)
