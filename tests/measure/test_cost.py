import pytest
import torch
import torch.nn.functional as F
from support import network
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from bench.measure.cost import count_macs, measure_cost, visible_attention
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
    macs, _ = count_macs(Calls(function).eval(), torch.rand(1, TOKENS, WIDTH))
    assert sum(macs.values()) == 2 * TOKENS**2 * WIDTH + projections * TOKENS * WIDTH**2


@pytest.mark.parametrize(
    ("name", "slots"), [("rtdetr-nano", {"attention": "hilo"}), ("rtdetr-nano", {}), ("efpnet", {})]
)
def test_products_equal_torchs_own_counter_and_nothing_is_passed_over(name, slots):
    model, image = fused(network(name, **slots)).requires_grad_(False), torch.rand(1, 3, 128, 128)
    macs, uncounted = count_macs(model, image)
    with visible_attention(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model(image)
    products = sum(macs.get(op, 0) for op in ("conv", "linear", "matmul", "bmm", "scaled_dot_product_attention"))
    assert 2 * products == counter.get_total_flops()
    assert uncounted == []


def test_an_unknown_operator_is_named():
    assert count_macs(Calls(lambda _, x: torch.fft.fft(x).abs()), torch.rand(8))[1] == ["fft_fft"]


def test_every_tile_counts():
    model = network("rtdetr-nano")
    one, many = measure_cost(model, 64), measure_cost(model, 64, tiles=7)
    assert (many.gflops, many.gflops_thop, many.params) == pytest.approx(
        (14 * one.gmacs, 7 * one.gflops_thop, one.params)
    )
