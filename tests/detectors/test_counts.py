"""Parameter counts and thop's GFLOPs at 640 px, against the papers and the models' own code bases."""

import pytest
import torch
from support import network

from bench.measure.cost import count_macs, thop_counts
from uavdet.layers.conv import fused

A, B = {"attention": "hilo"}, {"upsample": "dysample"}
C128 = {"neck": {"type": "psft", "topk": 0, "gate": True}}
C256 = {"neck": C128["neck"] | {"lateral_ratio": 1}}


def count(model):
    return sum(parameter.numel() for parameter in model.parameters())


def gflops(model):
    return 2 * thop_counts(model.eval(), torch.rand(1, 3, 640, 640))[0] / 1e9


@pytest.mark.parametrize(
    ("name", "params", "expected"),
    [
        ("rtdetr-r18", 19_974_480, 57.29),
        ("rtdetr-r34", 31_227_972, 89.15),
        ("rtdetr-r50", 42_118_508, 129.90),
        ("rtdetr-hgnetv2", 32_148_396, 103.79),
        ("rtdetr-fasternet", 10_909_524, 28.83),
        ("rtdetr-efficientvit", 10_804_048, 27.58),
        ("uav-detr", 21_345_096, 72.82),
    ],
)
def test_detrs_at_80_classes_fused(name, params, expected):
    model = fused(network(name, classes=80))
    assert count(model) == params
    assert gflops(model) == pytest.approx(expected, rel=0.005)


def test_efpnet_as_its_text_describes_it():
    assert count(fused(network("efpnet", classes=80))) == 19_792_657


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("faster-rcnn", 41_348_181),
        ("deformable-detr", 40_098_631),
        ("dino", 47_540_067),
        ("ssd", 23_745_908),
        ("csce-detr", 43_176_772),
    ],
)
def test_at_one_class_as_trained(name, params):
    assert count(network(name)) == params


@pytest.mark.parametrize(
    ("name", "unfused", "folded", "at_80_classes"),
    [
        ("yolov5m", (25_065_715, 64.35), (25_045_795, 63.95), 25_111_456),
        ("yolov8s", (11_135_987, 28.65), (11_125_971, 28.44), 11_166_560),
        ("yolov8m", (25_856_899, 79.07), (25_840_339, 78.69), 25_902_640),
        ("yolov8l", (43_630_611, 165.40), (43_607_379, 164.82), 43_691_520),
        ("yolo11n", (2_590_035, 6.44), (2_582_347, 6.31), 2_624_080),
        ("yolo11m", (20_053_779, 68.19), (20_030_803, 67.65), 20_114_688),
        ("yolov7", (37_196_556, 2 * 52.56), (36_481_772, None), 37_622_682),
    ],
)
def test_yolos(name, unfused, folded, at_80_classes):
    model = network(name)
    for each, (params, expected) in ((model, unfused), (fused(model), folded)):
        assert count(each) == params
        assert expected is None or gflops(each) == pytest.approx(expected, rel=0.005)
    assert count(network(name, classes=80)) == at_80_classes


@pytest.mark.parametrize(
    ("slots", "params", "expected"),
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
def test_the_as_counted_options_give_table_4(slots, params, expected):
    model = fused(network("rtdetr-r18", classes=80, **slots))
    assert count(model) == params
    assert gflops(model) == pytest.approx(expected, rel=0.005)


def test_the_csce_papers_baseline_is_ours_with_frozen_norms_and_a_box_for_every_token():
    model = network("rtdetr-r50").eval()
    macs, params = thop_counts(model, image := torch.rand(1, 3, 640, 640))
    norms = [module for module in model.backbone.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    assert round((params - sum(map(count, norms))) * 4 / 2**20, 2) == 155.96
    norm_macs = thop_counts(model.backbone, image)[0] - count_macs(model.backbone, image).by_operator["conv"]
    more_boxes = thop_counts(model.decoder.proposal_head.box, torch.rand(8400 - 300, 256))[0]
    assert (macs - norm_macs + more_boxes) / 1e9 == pytest.approx(67.90, abs=0.03)


def test_efpnet_needs_more_arithmetic_than_its_baseline_even_as_the_paper_counts_it():
    image = torch.rand(1, 3, 640, 640)
    baseline, as_counted = (fused(network("rtdetr-r18", 80, **slots)) for slots in ({}, A | C128))
    assert gflops(as_counted) < 0.98 * gflops(baseline)
    assert count_macs(as_counted, image).by_module[""] > 1.05 * count_macs(baseline, image).by_module[""]
