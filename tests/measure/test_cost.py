import json

import pytest
import torch
import torch.nn.functional as F
from support import bench, network
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from bench.measure.cost import count_macs, measure_cost, visible_attention
from bench.suite.catalogue import catalogue
from uavdet.layers.conv import fused

TOKENS, WIDTH = 50, 32


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.attention = function, nn.MultiheadAttention(WIDTH, 1, batch_first=True)

    def forward(self, x):
        return self.function(self, x)


@pytest.mark.parametrize(
    ("function", "projections"),
    [
        (lambda _, x: (x @ x.mT).softmax(-1) @ x, 0),
        (lambda _, x: F.scaled_dot_product_attention(x, x, x), 0),
        (lambda self, x: self.attention(x, x, x)[0], 4),
        (lambda self, x: self.attention(x, x, x, need_weights=False)[0], 4),
        (lambda self, x: self.attention(x, x, x, attn_mask=torch.zeros(TOKENS, TOKENS))[0], 4),
    ],
)
def test_attention_costs_the_same_however_it_is_written(function, projections):
    macs = count_macs(Calls(function).eval(), torch.rand(1, TOKENS, WIDTH)).by_operator
    assert sum(macs.values()) == 2 * TOKENS**2 * WIDTH + projections * TOKENS * WIDTH**2


@pytest.mark.parametrize(
    ("name", "slots"), [("rtdetr-nano", {"attention": "hilo"}), *((name, {}) for name in catalogue().models)]
)
def test_products_equal_torchs_own_counter_and_nothing_is_passed_over(name, slots):
    side = max(128, catalogue().models[name].min_input)
    model, image = fused(network(name, **slots)).requires_grad_(False), torch.rand(1, 3, side, side)
    macs, _, uncounted = count_macs(model, image)
    with visible_attention(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model(image)
    not_products = {"batch_norm", "layer_norm", "group_norm", "grid_sampler", "roi_align", "fft_fft2", "fft_ifft2"}
    products = sum(
        count for op, count in macs.items() if op not in not_products and "upsample" not in op and "pool" not in op
    )
    assert 2 * products == counter.get_total_flops()
    assert uncounted == (["nms"] if name == "faster-rcnn" else [])


def test_an_unknown_operator_is_named_and_an_fft_is_counted():
    assert count_macs(Calls(lambda _, x: x.cumsum(0)), torch.rand(8)).uncounted == ["cumsum"]
    macs = count_macs(Calls(lambda _, x: torch.fft.fft2(x).abs()), torch.rand(3, 8, 8)).by_module[""]
    assert 2 * macs == 3 * 5 * 64 * 6


def test_every_tile_counts():
    model = network("rtdetr-nano")
    one, many = measure_cost(model, (64, 64)), measure_cost(model, (64, 64), tiles=7)
    assert (many.gflops, many.gflops_thop, many.params) == pytest.approx(
        (14 * one.gmacs, 7 * one.gflops_thop, one.params)
    )


def test_each_part_has_the_cost_of_its_modules_alone():
    model = network("csce-detr-nano")
    cost, deployed = measure_cost(model, (96, 64)), fused(model)
    assert "other" not in cost.parts and "align" not in cost.parts
    maps = [torch.rand(1, 64, 8 >> level, 12 >> level) for level in range(3)]
    for part, module, inputs in (
        ("backbone", deployed.backbone, torch.rand(1, 3, 64, 96)),
        ("context", deployed.encoder.enrich.context, maps),
    ):
        assert cost.parts[part].gflops == pytest.approx(2 * count_macs(module, inputs).by_module[""] / 1e9)
        assert cost.parts[part].params_fused == sum(parameter.numel() for parameter in module.parameters())
    for field in ("params", "params_fused", "gflops"):
        assert sum(getattr(part, field) for part in cost.parts.values()) == pytest.approx(getattr(cost, field))


def test_the_command_names_unused_parameters():
    cost = json.loads(bench("cost", "uav-detr", "--classes", 80, "--size", 64, "--json").stdout)
    assert cost["params_fused"] == 21_345_096 and sum(cost["unused"].values()) == 12_160
    assert all(name.endswith(".unused") for name in cost["unused"])
