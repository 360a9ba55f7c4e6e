"""The tuned kernels against torch's, torchvision's and mmcv's own."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import roi_align

from uavdet.efpnet.dysample import DySample
from uavdet.kernels import attention, linear
from uavdet.kernels.regions import pool_regions
from uavdet.kernels.switch import tuned
from uavdet.kernels.wide_layers import WideLayersInBf16

sides = st.tuples(st.integers(1, 9), st.integers(1, 9))
seeds = st.integers(0, 2**16)


def with_gradients(function, *inputs):
    inputs = [x.detach().requires_grad_() for x in inputs]
    output = function(*inputs)
    direction = torch.randn(output.shape, generator=torch.Generator().manual_seed(0)).to(output.dtype)
    return [output, *torch.autograd.grad(output, inputs, direction)]


@given(st.lists(sides, min_size=1, max_size=4), st.integers(1, 3), st.integers(1, 3), seeds)
def test_deformable_sampling_is_mmcvs_inside_and_outside_the_maps(sizes, batch, heads, seed):
    from mmcv.ops.multi_scale_deform_attn import multi_scale_deformable_attn_pytorch as mmcvs

    torch.manual_seed(seed)
    values = torch.randn(batch, sum(height * width for height, width in sizes), heads, 5).double()
    points = 2 * torch.rand(batch, 7, heads, len(sizes), 2, 2).double() - 0.5
    results = []
    for is_on in (True, False):
        with tuned(is_on):
            inputs = (values, points, points[..., 0].sin())
            results.append(with_gradients(lambda v, p, w: mmcvs(v, torch.tensor(sizes), p, w), *inputs))
    torch.testing.assert_close(*results)
    assert results[0][0].grad_fn.name() != results[1][0].grad_fn.name()


@pytest.mark.parametrize("wild", [torch.nan, torch.inf, -1e30])
def test_a_diverged_point_reads_no_memory_outside_the_maps(wild):
    from uavdet.kernels.sampling import read_points

    points = torch.full((1, 1, 1, 1, 1, 2), wild)
    read, *_ = with_gradients(lambda v, p: read_points(v, [(2, 2)], p, torch.ones(1)), torch.ones(1, 4, 1, 3), points)
    assert (read.isnan() | (read == 0)).all()


@given(sides, seeds)
def test_dysample_is_the_same_with_offsets_past_the_border(size, seed):
    torch.manual_seed(seed)
    upsample, x = DySample(8).double(), torch.randn(2, 8, *size).double()
    torch.nn.init.normal_(upsample.offset.weight)
    with tuned():
        ours = with_gradients(upsample, x)
    torch.testing.assert_close(ours, with_gradients(upsample, x))


@given(st.tuples(st.integers(1, 40), st.integers(1, 40)), st.sampled_from([0, 2]), seeds)
def test_region_pooling_is_torchvisions_for_boxes_that_overrun_or_are_empty(size, ratio, seed):
    torch.manual_seed(seed)
    maps, corners = torch.randn(2, 3, *size).double(), 200 * torch.rand(6, 2).double() - 40
    extents = 150 * torch.rand(6, 2) ** 3 * (torch.arange(6) > 0)[:, None]
    rois = torch.cat([torch.randint(2, (6, 1)), corners, corners + extents], dim=1)
    ours = with_gradients(lambda x: pool_regions(x, rois, (7, 5), 0.25, ratio), maps)
    torch.testing.assert_close(ours, with_gradients(lambda x: roi_align(x, rois, (7, 5), 0.25, ratio, True), maps))


@pytest.mark.parametrize("block", [2**21, 2**13, 2**10])
@pytest.mark.parametrize("kept", [2**29, 0])
@pytest.mark.parametrize("rows", [None, 1, 50])
def test_attention_in_blocks_is_torchs_to_bf16s_rounding(block, kept, rows, monkeypatch):
    monkeypatch.setattr(attention, "LOGITS_PER_BLOCK", block)
    monkeypatch.setattr(attention, "MAX_KEPT_LOGITS", kept)
    torch.manual_seed(0)
    inputs, received = [torch.randn(2, 3, count, 16) for count in (50, 70, 70)], []
    bias = rows and torch.randn(rows, 70).masked_fill(torch.rand(rows, 70) < 0.3, -torch.inf)
    ours = with_gradients(lambda *x: attention.attend_in_blocks(*x, bias), *inputs)
    theirs = with_gradients(lambda *x: F.scaled_dot_product_attention(*x, bias), *inputs)
    assert all((our - their).norm() < 0.015 * their.norm() for our, their in zip(ours, theirs, strict=True))
    attention.attend_in_blocks(*inputs, received=received)
    totals = (inputs[0] @ inputs[1].mT / 4).softmax(-1).sum(2).flatten(0, 1)
    torch.testing.assert_close(torch.cat(received), totals, rtol=0.02, atol=0)


def test_a_projection_as_a_convolution_is_the_linear_layer(monkeypatch):
    monkeypatch.setattr(linear, "MIN_VALUES", 1)
    layer, tokens = torch.nn.Linear(24, 40), torch.randn(2, 30, 24)
    with tuned(), torch.autocast("cpu", torch.bfloat16):
        ours = with_gradients(lambda x: linear.project(layer, x), tokens)
    theirs = with_gradients(layer, tokens)
    assert all((our - their).norm() < 0.01 * their.norm() for our, their in zip(ours, theirs, strict=True))


def test_only_wide_layers_are_rounded():
    torch.manual_seed(0)
    x, wide, boxes = torch.randn(9, 128), torch.nn.Linear(128, 128), torch.nn.Linear(128, 4)
    with WideLayersInBf16():
        hidden, corners = wide(x), boxes(x)
    assert torch.equal(corners, boxes(x)) and torch.equal(hidden, hidden.bfloat16().float())
    torch.testing.assert_close(hidden, wide(x), atol=0.02, rtol=0)
