"""CSCE, AGFF and the IoU-adaptive loss, against the paper's equations written out."""

import pytest
import torch
import torch.nn.functional as F
from support import network
from torch.nn.attention import SDPBackend, sdpa_kernel
from torchvision.ops import box_convert, box_iou, generalized_box_iou_loss

from uavdet.csce.fusion import CrossScaleContext, GatedFusion
from uavdet.csce.loss import IoUAdaptiveLoss
from uavdet.rtdetr.decoder import Outputs
from uavdet.rtdetr.loss import Assignment


def pyramid(dtype=torch.float64):
    return [torch.randn(2, 16, 8 >> level, 12 >> level, dtype=dtype, requires_grad=True) for level in range(3)]


def test_csce_equals_attention_over_the_upsampled_maps_in_outputs_and_gradients():
    torch.manual_seed(0)
    context, maps = CrossScaleContext(16, heads=4).double(), pyramid()
    aligned = [F.interpolate(level, size=(8, 12)).flatten(2).mT for level in maps]
    query = context.query(aligned[0])
    key, value = context.key_value(torch.cat(aligned, dim=1)).chunk(2, dim=-1)
    assert key.shape[1] == 3 * 8 * 12
    heads = [
        (q @ k.mT / 4**0.5).softmax(-1) @ v
        for q, k, v in zip(*(x.chunk(4, -1) for x in (query, key, value)), strict=True)
    ]
    literal = context.output(torch.cat([aligned[0], *heads], dim=-1)).mT.unflatten(2, (8, 12))

    ours, pull, inputs = context(maps), torch.randn_like(literal), [*maps, *context.parameters()]
    torch.testing.assert_close(ours, literal, rtol=0, atol=1e-13)
    torch.testing.assert_close(*(torch.autograd.grad(x, inputs, pull) for x in (ours, literal)), rtol=0, atol=1e-12)


def test_csce_runs_on_fused_attention():
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):  # with no other kernel allowed, an unfused call raises
        maps = pyramid(torch.float32)
        CrossScaleContext(16, heads=2)(maps).sum().backward()
    assert all(level.grad.any() for level in maps)


def test_agff_equals_its_equation_on_the_upsampled_map():
    fusion, (shallow, _, deep) = GatedFusion(16).double(), pyramid()
    upsampled = F.interpolate(deep, size=(8, 12))
    gate = fusion.gate(torch.cat([shallow, upsampled], dim=1).mean((2, 3))).sigmoid()
    torch.testing.assert_close(fusion(shallow, deep), shallow + gate[..., None, None] * upsampled)


@pytest.mark.parametrize(
    ("slots", "added"), [({"context": "csce"}, 328_704), ({"gate": "agff"}, 65_793), ({"loss": "iou-adaptive"}, 0)]
)
def test_each_part_is_switched_on_alone(slots, added):
    plain, changed = (sum(p.numel() for p in network("rtdetr-r18", **given).parameters()) for given in ({}, slots))
    assert changed - plain == added


@pytest.mark.parametrize(
    ("options", "floor", "kept"), [({}, 0, 1), ({"floor": 0.1}, 0.1, 1), ({"literal": True}, 0, 0)]
)
def test_the_loss_weights_each_match_by_its_iou(options, floor, kept):
    true = torch.tensor([0.5, 0.5, 0.2, 0.2]).expand(4, 4)
    boxes = (true + torch.tensor([0.01, 0.05, 0.12, 0.3])[:, None] * torch.tensor([1, 0, 0, 0])).requires_grad_()
    logits, positive = torch.tensor([[0.3], [-1.0], [0.5], [1.5]]), torch.tensor([True, True, True, False])
    truth = Assignment(true, torch.zeros(4, dtype=torch.long), positive)
    classes, l1, overlap = IoUAdaptiveLoss(**options)(Outputs(logits, boxes), truth)

    corners, true_corners = (box_convert(x, "cxcywh", "xyxy") for x in (boxes, true))
    iou, score = box_iou(corners, true_corners).diagonal().detach(), logits[:, 0].sigmoid()
    assert iou[0] > 0.7 > iou[1] > 0.5 > iou[2]
    varifocal = -iou * (iou * score.log() + (1 - iou) * (1 - score).log())
    background = -0.75 * score**2 * (1 - score).log()
    torch.testing.assert_close(
        classes, torch.where(positive, (iou - 0.5).clamp(min=floor) * varifocal, kept * background)
    )
    torch.testing.assert_close(l1, kept * 5 * (boxes - true).abs().sum(1) * positive)
    expected = 2 * (0.7 - iou).clamp(min=0) * generalized_box_iou_loss(corners, true_corners) * positive
    torch.testing.assert_close(overlap, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), boxes)[0][:, 0] for x in (overlap, expected)))
