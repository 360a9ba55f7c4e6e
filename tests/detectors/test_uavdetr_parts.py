"""UAV-DETR's parts, against their definitions written out."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torchvision.ops import box_convert, box_iou

from uavdet.uavdetr.alignment import SemanticAlignment
from uavdet.uavdetr.frequency import FrequencyFocus
from uavdet.uavdetr.loss import InnerSIoULoss


@torch.no_grad()
def test_frequency_focus_starts_as_the_identity_and_filters_as_numpy_does():
    focus, x = FrequencyFocus(4).double(), torch.randn(2, 4, 5, 7, dtype=torch.float64)
    torch.testing.assert_close(focus(x), x)
    nn.init.constant_(focus.alpha, 2)
    filtered = np.abs(np.fft.ifft2(focus.mask(x).numpy() * np.fft.fft2(focus.signal(x).numpy())))
    torch.testing.assert_close(focus(x), 2 * torch.from_numpy(filtered) + x)


@torch.no_grad()
def test_alignment_starts_as_a_sum_and_each_offset_moves_its_own_group():
    align, fine, deep = SemanticAlignment(8).eval(), torch.randn(1, 8, 8, 12), torch.randn(1, 8, 2, 3)
    spatial = align.spatial(fine)
    semantic = F.interpolate(align.semantic(deep), (8, 12), mode="bilinear", align_corners=True)
    torch.testing.assert_close(align(fine, deep), spatial + semantic)

    # One pixel in x for the fine map's second group, and half the deep map's weight.
    flow = torch.tensor([0, 0, 2 * 12 / 11, 0, 0, 0, 0, 0, math.atanh(-0.5), 0])
    align.flow.register_forward_hook(lambda _, __, output: output + flow[:, None, None])
    moved = torch.cat([spatial[:, :4], F.pad(spatial[:, 4:, :, 1:], (0, 1))], dim=1)
    torch.testing.assert_close(align(fine, deep), moved + semantic / 2)


def test_inner_siou_equals_its_trigonometric_definition():
    torch.manual_seed(0)
    for first, second in (0.3 + 0.2 * torch.rand(20, 2, 4, dtype=torch.float64)).tolist():
        angle = math.atan2(abs(first[1] - second[1]), abs(first[0] - second[0]))
        penalty = 0
        for axis in (0, 1):
            gap, sides = first[axis] - second[axis], (first[axis + 2], second[axis + 2])
            extent = max(*sides, abs(gap) + sum(sides) / 2)
            penalty += 1 - math.exp(-(2 - math.sin(2 * angle)) * (gap / extent) ** 2)
            penalty += (1 - math.exp(-abs(sides[0] - sides[1]) / max(sides))) ** 4
        boxes = torch.tensor([first, second], dtype=torch.float64)
        inner = box_iou(*box_convert(boxes * torch.tensor([1, 1, 1.25, 1.25]), "cxcywh", "xyxy")[:, None]).item()
        assert InnerSIoULoss().overlap(*boxes, giou=None).item() == pytest.approx(inner - penalty / 2)


def test_inner_siou_has_a_finite_gradient_at_a_perfect_match_and_against_padding():
    boxes = torch.tensor([[0.5, 0.5, 0.1, 0.1]] * 2, requires_grad=True)
    overlap = InnerSIoULoss().overlap(boxes, torch.tensor([[0.5, 0.5, 0.1, 0.1], [0, 0, 0, 0]]), giou=None)
    assert overlap[0].item() == pytest.approx(1) and torch.autograd.grad(overlap.sum(), boxes)[0].isfinite().all()
