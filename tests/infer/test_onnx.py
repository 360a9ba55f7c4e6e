"""ONNX files under onnxruntime, against PyTorch."""

import pytest
import torch
from support import network, write

from bench.deploy.verified import agreement
from bench.infer.onnx import OnnxNetwork, write_onnx
from bench.networks import untrained
from bench.suite.catalogue import catalogue
from bench.suite.models import resolve_model
from bench.suite.settings import Protocol

PROTOCOL = Protocol(input_size=128)
QUICK = ["efpnet-nano", "csce-detr-nano", "yolov8n"]
OTHERS = [name for name, model in catalogue().models.items() if not model.stock and name not in QUICK]


@torch.no_grad()
def unsettled(model):
    """Fresh weights have zeros that would hide a wrong operator, and give every box the same score."""
    for parameter in model.parameters():
        parameter.add_(0.02 * torch.randn_like(parameter) * parameter.requires_grad)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    model.train()(torch.rand(4, 3, 8, 8).repeat_interleave(16, 2).repeat_interleave(16, 3))
    return model.eval()


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)])
def test_detections_are_pytorchs_at_any_batch_size_and_another_models_are_not(name, tmp_path):
    model, path = unsettled(network(name, classes=2)), tmp_path / "model.onnx"
    write_onnx(model, PROTOCOL, path, {})
    exported = OnnxNetwork(path)
    matched = agreement(model, exported, PROTOCOL)
    assert len(matched) >= 100 and matched.mean() >= 0.98
    assert exported.session.get_inputs()[0].shape[0] == "batch" and b"site-packages" not in path.read_bytes()
    assert agreement(unsettled(model), exported, PROTOCOL).mean() < 0.1


@pytest.mark.slow
def test_a_module_that_ties_the_batch_size_down_exports_for_one_image(tmp_path):
    body = "return x.repeat_interleave(2, 2).repeat_interleave(2, 3).reshape(len(x), x.shape[1], 2 * x.shape[2], -1)"
    write(tmp_path / "m.py", f"import torch\nclass Up(torch.nn.Module):\n def forward(self, x):\n  {body}")
    model = unsettled(untrained(resolve_model("yolov8n", {"upsample": "m.py:Up"}, tmp_path)))
    write_onnx(model, PROTOCOL, tmp_path / "model.onnx", {})
    exported = OnnxNetwork(tmp_path / "model.onnx")
    assert exported.session.get_inputs()[0].shape[0] == 1 and agreement(model, exported, PROTOCOL).mean() >= 0.98
