"""ONNX files under onnxruntime, against PyTorch."""

import pytest
import torch
from support import network, write
from unsettled import IMAGES, unsettled

from bench.deploy.verified import agreement, best_among
from bench.infer.onnx import OnnxNetwork, write_onnx
from bench.networks import untrained
from bench.suite.catalogue import catalogue
from bench.suite.models import resolve_model
from bench.suite.settings import Protocol
from uavdet.boxes import Predictions

PROTOCOL = Protocol(input_size=128)
QUICK = ["efpnet-nano", "csce-detr-nano", "yolov8n", "spotter"]
OTHERS = [name for name, model in catalogue().models.items() if not model.stock and name not in QUICK]


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)])
def test_detections_are_pytorchs_at_any_batch_size_and_another_models_are_not(name, tmp_path):
    model, path = unsettled(network(name, classes=2)), tmp_path / "model.onnx"
    write_onnx(model, PROTOCOL, path, {})
    exported = OnnxNetwork(path)
    matched = agreement(model, exported, PROTOCOL)
    assert len(matched) >= 80 and matched.mean() >= 0.98
    with torch.no_grad():  # and after NMS, either way round
        outputs = [each.detect(IMAGES, PROTOCOL.score_floor, PROTOCOL.max_detections) for each in (model, exported)]
    for ours, theirs in zip(*([Predictions(*row) for row in zip(*each, strict=True)] for each in outputs), strict=True):
        assert torch.cat([best_among(ours, theirs), best_among(theirs, ours)]).float().mean() >= 0.98
    assert exported.session.get_inputs()[0].shape[0] == "batch" and b"site-packages" not in path.read_bytes()
    assert agreement(unsettled(model), exported, PROTOCOL).mean() < 0.1


def test_a_model_whose_scores_are_all_equal_passes_the_check(tmp_path):
    write_onnx(tied := network("yolov8n"), PROTOCOL, tmp_path / "model.onnx", {})
    assert (matched := agreement(tied, OnnxNetwork(tmp_path / "model.onnx"), PROTOCOL)).all() and len(matched) > 0


@pytest.mark.slow
def test_a_module_that_ties_the_batch_size_down_exports_for_one_image(tmp_path):
    body = "return x.repeat_interleave(2, 2).repeat_interleave(2, 3).reshape(len(x), x.shape[1], 2 * x.shape[2], -1)"
    write(tmp_path / "m.py", f"import torch\nclass Up(torch.nn.Module):\n def forward(self, x):\n  {body}")
    model = unsettled(untrained(resolve_model("yolov8n", {"upsample": "m.py:Up"}, tmp_path)))
    write_onnx(model, PROTOCOL, tmp_path / "model.onnx", {})
    exported = OnnxNetwork(tmp_path / "model.onnx")
    assert exported.session.get_inputs()[0].shape[0] == 1 and agreement(model, exported, PROTOCOL).mean() >= 0.98
