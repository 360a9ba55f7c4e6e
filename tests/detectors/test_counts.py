"""Parameter counts and GFLOPs against EFPNet's paper: 80 classes, fused, 640 px."""

import pytest
import torch
from support import network

from bench.measure.cost import thop_macs
from uavdet.layers.conv import fused

A, B = {"attention": "hilo"}, {"upsample": "dysample"}
C128 = {"neck": {"type": "psft", "topk": 0, "gate": True}}
C256 = {"neck": C128["neck"] | {"lateral_ratio": 1}}


def count(model):
    return sum(parameter.numel() for parameter in model.parameters())


@pytest.mark.parametrize(
    ("name", "expected"), [("rtdetr-r18", 19_974_480), ("rtdetr-r50", 42_118_508), ("efpnet", 19_792_657)]
)
def test_named_models(name, expected):
    assert count(fused(network(name, classes=80))) == expected


@pytest.mark.parametrize(
    ("slots", "params", "gflops"),
    [
        ({}, 19_974_480, 57.3),
        (A, 19_940_944, 57.4),  # Table 3's GFLOPs; Table 4 has the one-class figure
        (B, 19_990_928, 57.3),
        (C128, 19_852_144, 55.6),
        (A | B, 19_957_392, 57.5),
        (A | C256, 19_900_656, 56.2),
        (B | C256, 19_950_640, 56.1),
        (A | C128, 19_818_608, 55.9),  # the full model's count leaves no room for DySample
    ],
)
def test_the_as_counted_options_give_table_4(slots, params, gflops):
    model = fused(network("rtdetr-r18", classes=80, **slots))
    assert count(model) == params
    assert 2 * thop_macs(model, torch.rand(1, 3, 640, 640)) / 1e9 == pytest.approx(gflops, rel=0.005)
