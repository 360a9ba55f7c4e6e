"""Every runtime against eager fp32."""

import contextlib
from types import SimpleNamespace

import pytest
import torch
from recorder import CpuRecorder
from support import network, write
from unsettled import IMAGES, unsettled

from bench.errors import InputError
from bench.infer.predictor import Predictor
from bench.networks import untrained
from bench.suite.models import resolve_model
from bench.suite.runtimes import NAMED, PLAIN, Runtime, find_runtime
from bench.suite.settings import Protocol

CPU, PROTOCOL = torch.device("cpu"), Protocol(input_size=128)
CPU_RUNTIMES = ["fused-fp32", "openvino-fp32", "onnxruntime-fp32"]
QUICK = [
    ("efpnet-nano", "fused-fp32"),
    ("efpnet-nano", "openvino-fp32"),
    ("yolo11n", "fused-fp32"),
    ("ssd", "fused-fp32"),
]
QUICK += [("yolov8n", "onnxruntime-fp32"), ("csce-detr-nano", "cuda-graphs-fp32"), ("yolo11n", "cuda-graphs-fp32")]
MODELS = [
    "rtdetr-r18",
    "efpnet",
    "csce-detr-nano",
    "uav-detr",
    "rtdetr-efficientvit",
    "yolov7",
    "yolo11n",
    "ssd",
    "spotter",
]
MODELS += ["faster-rcnn", "deformable-detr"]
OTHERS = [(name, runtime) for name in MODELS for runtime in CPU_RUNTIMES if (name, runtime) not in QUICK]


def best_scores(predictor, images):
    """Sorted, so that two boxes of nearly equal score may change places."""
    tiles = (255 * images).byte().permute(0, 2, 3, 1).split(1)
    return [found.scores[:10] for found in predictor.detect(tiles, [(128, 128)] * len(tiles))]


@pytest.mark.parametrize(
    ("name", "runtime"), [*QUICK, *(pytest.param(*each, marks=pytest.mark.slow) for each in OTHERS)]
)
def test_in_fp32_a_runtime_gives_eagers_scores_for_a_padded_batch_too(name, runtime, monkeypatch):
    if runtime.startswith("cuda"):
        monkeypatch.setattr("bench.replay.Recorder", CpuRecorder)
        monkeypatch.setattr("torch.backends.mkldnn.is_available", lambda: False)
    monkeypatch.setattr("bench.infer.engines.MAX_PADDING", 2)
    model = unsettled(network(name, classes=2))
    eager, other = (Predictor(model, PROTOCOL, CPU, each) for each in (PLAIN, NAMED[runtime]))
    for images in (IMAGES[:3], IMAGES[2:], IMAGES[1:]):
        expected = best_scores(eager, images)
        torch.testing.assert_close(best_scores(other, images), expected, rtol=0, atol=1e-3)
        assert all(len(scores) for scores in expected)


@pytest.mark.parametrize("engine", ["fused", "openvino"])
def test_in_bf16_boxes_keep_their_place_in_a_large_input(engine):
    model, images = network("rtdetr-nano"), torch.rand(1, 3, 512, 512)
    with torch.no_grad():  # every box is then its anchor, moved by an amount that bf16 would round
        model.decoder.heads[-1].box[-1].bias.fill_(0.01234)
        model.decoder.queries = 64**2 + 32**2 + 16**2
    predictors = (Predictor(model, Protocol(input_size=512), CPU, each) for each in (PLAIN, Runtime(engine, "bf16")))
    plain, half = (predictor.forward(images)[0] for predictor in predictors)
    torch.testing.assert_close(half.boxes.sort(1).values, plain.boxes.sort(1).values, rtol=0, atol=0.01)
    assert 1e-7 < (half.scores.sort().values - plain.scores.sort().values).abs().max() < 0.01


def test_a_module_that_branches_on_its_input_is_never_traced_and_still_runs_fused(tmp_path):
    code = """
    import torch
    class Up(torch.nn.Module):
        def __init__(self, channels):
            super().__init__()
            self.conv = torch.nn.Conv2d(channels, 4 * channels, 1)
        def forward(self, x):
            y = self.conv(x).view(len(x), -1, 2 * x.shape[2], 2 * x.shape[3])
            return y if x.mean() > 0 else -y
    """
    write(tmp_path / "m.py", code.replace("\n    ", "\n"))
    model = unsettled(untrained(resolve_model("rtdetr-nano", {"upsample": "m.py:Up"}, tmp_path)))
    scores = [best_scores(Predictor(model, PROTOCOL, CPU, each), IMAGES) for each in (PLAIN, NAMED["fused-fp32"])]
    torch.testing.assert_close(*scores, rtol=0, atol=1e-3)
    with pytest.raises(InputError, match=r"m\.py:9: .*depends on the values.*`fused`"):
        best_scores(Predictor(model, PROTOCOL, CPU, NAMED["openvino-fp32"]), IMAGES)


@pytest.mark.parametrize(
    ("name", "device", "bf16", "found"),
    [
        ("fused", "cpu", True, "fused-bf16"),
        (" OpenVINO", "cpu", False, "openvino-fp32"),
        ("cuda-graphs", "cuda", False, "cuda-graphs-fp16"),
        ("fused-bf16", "cpu", False, "has no fused-bf16. Choose fused, which here is fused-fp32"),
        ("fused-fp16", "cpu", True, "has no fused-fp16"),
        ("cuda-graphs", "cpu", True, "runs on a GPU alone"),
        ("onnx", "cpu", True, "no runtime 'onnx'"),
    ],
)
def test_a_name_gives_the_machines_fastest_precision_or_the_cause(name, device, bf16, found):
    machine = SimpleNamespace(device=device, has_bf16=bf16)
    with pytest.raises(InputError, match=found) if " " in found else contextlib.nullcontext():
        assert str(find_runtime(name, machine)) == found
