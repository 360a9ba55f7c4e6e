"""MMDetection's own detectors: the operators that we serve them, and their path through our interface."""

import uavdet  # noqa: F401, I001  (before mmcv.ops)

import mmcv.ops
import pytest
import torch
import torch.nn.functional as F
import torchvision
from mmdet.models.losses.focal_loss import py_sigmoid_focal_loss, sigmoid_focal_loss
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from support import network, random_targets
from torch import nn

from bench.suite.catalogue import catalogue
from bench.suite.models import resolve_model
from uavdet.boxes import to_corners

STOCK = [name for name, model in catalogue().models.items() if model.stock]


def test_nms_is_served():
    boxes, scores = torch.tensor([[0.0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 30, 30]]), torch.tensor([0.5, 0.9, 0.1])
    assert mmcv.ops.nms(boxes.bfloat16(), scores.bfloat16(), 0.5)[1].tolist() == [1, 2]
    with pytest.raises(NotImplementedError, match="offset=1"):
        mmcv.ops.nms(boxes, scores, 0.5, offset=1)


def test_roi_align_is_served_with_its_gradient():
    maps = torch.randn(2, 3, 9, 11, dtype=torch.float64).to(memory_format=torch.channels_last).requires_grad_()
    rois = torch.tensor([[0, 1.5, 2, 14, 9], [1, 0, 0, 21, 17]], dtype=torch.float64)
    layer = mmcv.ops.RoIAlign((2, 3), spatial_scale=0.5)
    torch.testing.assert_close(layer(maps, rois), torchvision.ops.roi_align(maps, rois, (2, 3), 0.5, aligned=True))
    assert torch.autograd.gradcheck(lambda x: layer(x, rois), maps)
    with pytest.raises(NotImplementedError, match="max pooling"):
        mmcv.ops.RoIAlign(2, pool_mode="max")(maps, rois)


def test_the_focal_loss_that_a_gpu_calls_equals_mmdetections_cpu_one():
    logits, labels = torch.randn(6, 3, dtype=torch.float64, requires_grad=True), torch.tensor([0, 3, 2, 3, 1, 3])
    served = sigmoid_focal_loss(logits, labels, gamma=1.5, alpha=0.3)
    plain = py_sigmoid_focal_loss(logits, F.one_hot(labels)[:, :3], gamma=1.5, alpha=0.3)
    torch.testing.assert_close(served, plain)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (served, plain)))


def test_deformable_attention_calls_no_compiled_kernel_for_a_gpus_tensors(monkeypatch):
    attention, tokens = mmcv.ops.MultiScaleDeformableAttention(16, 2, 1, batch_first=True).eval(), torch.rand(1, 6, 16)
    where = {"reference_points": torch.rand(1, 6, 1, 2), "spatial_shapes": torch.tensor([[2, 3]])}
    on_cpu = attention(tokens, **where)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    torch.testing.assert_close(attention(tokens, **where), on_cpu)
    monkeypatch.setattr("mmcv.ops.multi_scale_deform_attn.IS_CUDA_AVAILABLE", True)
    with pytest.raises(NotImplementedError, match="ms_deform_attn_forward"):
        attention(tokens, **where)


def test_any_other_operator_says_that_it_is_missing():
    with pytest.raises(NotImplementedError, match="needs compiled mmcv"):
        mmcv.ops.bbox_overlaps(torch.ones(1, 4), torch.ones(1, 4))


@pytest.mark.parametrize("name", STOCK)
def test_nothing_is_downloaded_or_frozen(name):
    assert "Pretrained" not in str(resolve_model(name))
    model = network(name).train()
    assert type(model.detector).__module__.startswith("mmdet.")
    assert all(parameter.requires_grad for parameter in model.parameters())
    assert all(module.training for module in model.modules() if isinstance(module, nn.BatchNorm2d))


@pytest.mark.parametrize("name", STOCK)
def test_losses_and_detections_are_those_of_mmdetections_own_path(name):
    model, side = network(name, classes=2), catalogue().models[name].min_input
    detector, size = model.detector, (side, side + 32)
    pixels, targets = torch.randint(256, (2, 3, *size), dtype=torch.uint8), random_targets([2, 0], classes=2)
    corners = to_corners(targets.boxes) * torch.tensor(size[::-1] * 2)

    def theirs(mode):
        samples = [
            DetDataSample(metainfo={"img_shape": size, "ori_shape": size, "scale_factor": (1, 1)}) for _ in pixels
        ]
        for sample, boxes, labels, valid in zip(samples, corners, targets.labels, targets.valid, strict=True):
            sample.gt_instances = InstanceData(bboxes=boxes[valid], labels=labels[valid])
        torch.manual_seed(0)
        return detector(
            **detector.data_preprocessor({"inputs": list(pixels.flip(1)), "data_samples": samples}), mode=mode
        )

    with torch.no_grad():
        expected = detector.parse_losses(theirs("loss"))[0]
        torch.manual_seed(0)
        torch.testing.assert_close(sum(model.loss(pixels / 255, targets).values()), expected, rtol=1e-4, atol=0)
        found = model.eval().detect(pixels / 255, 0.001, 20)
        for scores, sample in zip(found.scores, theirs("predict"), strict=True):
            torch.testing.assert_close(scores, sample.pred_instances.scores, rtol=1e-4, atol=0)


@pytest.mark.parametrize("side", [128, 640])
def test_ssds_anchors_cover_the_input_and_no_more(side):
    model = network("ssd").to("meta")
    sizes = [level.shape[2:] for level in model.features(torch.empty(1, 3, side, side, device="meta"))]
    for anchors in model.detector.bbox_head.prior_generator.grid_priors(sizes, device="cpu"):
        centres = (anchors[:, :2] + anchors[:, 2:]) / 2
        assert centres.min().item() == pytest.approx(side - centres.max().item(), abs=1e-3)
