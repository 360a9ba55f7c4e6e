"""MMDetection's own Runner, loader and metric, saying when each epoch ends: `MODEL BATCH DATA OUT DEVICE`."""

import json
import sys
from pathlib import Path

from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

import uavdet  # noqa: F401  (it serves mmcv's compiled operators; our tuned kernels stay off)
from bench.suite.catalogue import config_path
from bench.suite.models import resolve_model, with_classes

name, batch, data, out, device = sys.argv[1:]


class Lap(Hook):
    def after_val_epoch(self, runner, metrics=None):
        print("\nlap ends", flush=True)


classes = [category["name"] for category in json.loads(Path(data, "annotations/val.json").read_text())["categories"]]
config, ours = Config.fromfile(config_path(name)), Config.fromfile(config_path(name).parent / "_base_/coco.py")
config.model, config.work_dir = with_classes(resolve_model(name), len(classes)).config, out
for split in ("train", "val"):
    loader = ours[f"{split}_dataloader"]
    loader.update(batch_size=int(batch), num_workers=0 if device == "cpu" else 6, persistent_workers=device != "cpu")
    files = {"data_root": data, "ann_file": f"annotations/{split}.json", "data_prefix": {"img": ""}}
    loader.dataset.update(files, metainfo={"classes": classes})
    config[f"{split}_dataloader"] = loader
config.val_evaluator = {"type": "CocoMetric", "metric": "bbox", "ann_file": f"{data}/annotations/val.json"}
config.test_dataloader = config.test_cfg = config.test_evaluator = None
config.train_cfg.max_epochs, config.default_hooks.checkpoint.max_keep_ckpts = 200, 2  # it is stopped from outside
runner = Runner.from_cfg(config)
assert runner.train_dataloader.batch_sampler.batch_size == int(batch)
runner.register_hook(Lap())
runner.train()
