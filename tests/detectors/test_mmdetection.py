"""The models under MMDetection's own tools, with none of the harness."""

import subprocess
import sys

import pytest

from bench.suite.catalogue import config_path

PROGRAM = """
import sys
from mmengine.config import Config

config_file, root, work = sys.argv[1:]
config = Config.fromfile(config_file)

from mmdet.apis import DetInferencer
from mmdet.registry import MODELS
from mmengine.runner import Runner

assert type(MODELS.build(config.model)).__name__ == "RTDETR"
config.model.num_classes = 1
for split in ("train", "val", "test"):
    loader = config[f"{split}_dataloader"]
    loader.update(batch_size=4, num_workers=0)
    loader.dataset.update(data_root=root, ann_file=f"annotations/{split}.json", data_prefix={"img": split})
    loader.dataset.metainfo = {"classes": ("drone",)}
    next(step for step in loader.dataset.pipeline if step.type == "Resize").scale = (128, 96)
config.merge_from_dict({"work_dir": work, "train_cfg.max_epochs": 1})
runner = Runner.from_cfg(config)
before = runner.model.network.decoder.heads[0].score.weight.detach().cpu().clone()
runner.train()
assert not before.equal(runner.model.network.decoder.heads[0].score.weight.cpu())

config.merge_from_dict({"resume": True, "train_cfg.max_epochs": 2})
Runner.from_cfg(config).train()

inferencer = DetInferencer(weights=f"{work}/epoch_2.pth", show_progress=False)
found = inferencer(f"{root}/test/test-00001.jpg")["predictions"][0]
assert found["scores"] == sorted(found["scores"], reverse=True) and len(found["bboxes"]) > 100
assert 128 < max(box[2] for box in found["bboxes"]) <= 160.01, "boxes are in the original image's pixels"
"""


def test_efpnet_builds_trains_resumes_and_predicts_with_stock_tools(scenes, tmp_path):
    command = [sys.executable, "-c", PROGRAM, config_path("efpnet"), scenes.root, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "resumed epoch: 1" in done.stdout


@pytest.mark.parametrize("name", ["yolov8n", "yolov7", "spotter", "faster-rcnn", "ssd", "deformable-detr", "dino"])
def test_each_other_family_builds_and_predicts_from_its_config_alone(name, scenes):
    from mmengine.config import Config

    config = Config.fromfile(config_path(name))
    from mmdet.apis import inference_detector, init_detector

    next(step for step in config.test_dataloader.dataset.pipeline if step.type == "Resize").scale = (384, 256)
    floor = "model.test_cfg.rcnn.score_thr" if name == "faster-rcnn" else "model.test_cfg.score_thr"
    detector = init_detector(config, device="cpu", cfg_options={floor: 0})
    detector.init_weights()
    found = inference_detector(detector, str(scenes.splits["test"].frames[0].path)).pred_instances
    assert len(found) > 50 and 80 < found.bboxes.max() <= 160.01, "boxes are in the original image's pixels"
