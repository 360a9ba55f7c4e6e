"""MMDetection configs that are not ours."""

import numpy as np
import pytest
import torch
from mmengine.structures import InstanceData
from support import rehearse, write

from bench.errors import InputError
from bench.networks import build_detector, to_input
from bench.suite.configs import values_of
from bench.suite.models import resolve_model, with_classes
from uavdet.layers.conv import fused
from uavdet.stock import network_of

NECK = """
from mmdet.registry import MODELS
from torch import nn

@MODELS.register_module()
class Scaled(nn.Module):
    def forward(self, maps):
        return [%d * level for level in maps]
"""
CONFIG = """
_base_ = "mmdet::yolox/yolox_nano_8xb8-300e_coco.py"
custom_imports = dict(imports=["project.necks"])
model = dict(neck=dict(_delete_=True, type="Scaled"))
"""


@pytest.mark.parametrize("name", ["rtmdet-tiny", "yolox-nano"])
def test_a_stock_config_trains_and_predicts_as_on_its_own_data_path(name):
    from mmdet.structures import DetDataSample

    model = with_classes(resolve_model(name), 2)
    rehearse(model)
    torch.manual_seed(0)
    detector, pixels = build_detector(model), torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8)
    with torch.no_grad():
        for _ in range(30):  # so that the norms have something to fold
            network_of(detector).train()(to_input(pixels))
        ours = fused(network_of(detector)).detect(to_input(pixels), 0, 20)
        detector.eval().bbox_head.test_cfg.update(score_thr=0)
        facts = {"img_shape": (64, 64), "ori_shape": (64, 64), "scale_factor": (1, 1)}
        samples = [DetDataSample(metainfo=facts, gt_instances=InstanceData()) for _ in pixels]
        batch = {"inputs": list(pixels.flip(3).permute(0, 3, 1, 2)), "data_samples": samples}  # BGR
        theirs = detector.test_step(batch)
        maps = detector.extract_feat(detector.data_preprocessor(batch)["inputs"])
        torch.testing.assert_close(fused(network_of(detector)).features(to_input(pixels)), maps, atol=2e-3, rtol=0)
    for scores, sample in zip(ours.scores, theirs, strict=True):
        np.testing.assert_allclose(scores[scores > 0], sample.pred_instances.scores[:20], rtol=1e-3)


@pytest.mark.parametrize("name", ["detr_r18", "centernet_r18_8xb16-crop512-140e_coco"])
def test_a_softmax_detr_and_a_head_that_views_its_outputs_run(name):
    rehearse(with_classes(resolve_model(name), 2))


def test_no_stock_config_is_left_with_weights_to_fetch():
    for name in ("retinanet_pvt-t_fpn", "rtmdet-tiny", "fcos_r50-caffe_fpn_gn-head", "faster-rcnn_hrnetv2p-w18"):
        assert "://" not in str(resolve_model(name).config)


def test_heads_written_as_a_tuple_take_the_datasets_classes(tmp_path):
    write(tmp_path / "two.py", "model = dict(type='Mine', heads=(dict(num_classes=80), dict(num_classes=80)))")
    model = with_classes(resolve_model("two.py", folder=tmp_path), 3)
    assert [head["num_classes"] for head in model.config["heads"]] == [3, 3]


def test_every_spelling_of_a_stock_config_is_one_model_from_scratch():
    names = [
        "cascade-rcnn_r50_fpn",
        "cascade-rcnn_r50_fpn_1x_coco",
        "mmdet::cascade_rcnn/cascade-rcnn_r50_fpn_1x_coco.py",
    ]
    model, *others = (with_classes(resolve_model(name), 3) for name in names)
    assert others == [model, model] and values_of("num_classes", model.config) == [3, 3, 3]
    backbone = model.config["backbone"]
    assert "Pretrained" not in str(backbone) and (backbone["frozen_stages"], backbone["norm_eval"]) == (-1, False)


def test_custom_imports_are_in_the_key_and_each_version_builds_its_own_class(tmp_path):
    write(tmp_path / "configs/mine.py", CONFIG)
    models = []
    for factor in (2, 3):
        write(tmp_path / "project/necks.py", NECK % factor)
        models.append(resolve_model("configs/mine.py", folder=tmp_path))
    assert models[0] != models[1] and str(tmp_path) not in str(models[0].config)
    assert [build_detector(model).neck([1]) for model in (*models, models[0])] == [[2], [3], [2]]


def test_a_config_on_one_of_ours_has_its_slots(tmp_path):
    write(tmp_path / "mine.py", '_base_ = __import__("mmdet_configs").named("rtdetr-nano")\nmodel = dict(neck="psft")')
    assert resolve_model("mine.py", {"attention": "hcm", "upsample": "dysample"}, tmp_path) == resolve_model(
        "efpnet-nano"
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("mine.py", "\nmodel = dict(type=Unknown)", r"mine\.py:2: .*NameError"),
        ("mine.py", "x = 1", "has no `model"),
        ("mine.py", "model = dict(type='YOLOX')", "no `num_classes`"),
        ("mine.py", "model = dict(type='Unknown', num_classes=1)", "Unknown is not in the"),
        ("other.py", "", "no such config"),
        ("rtmdet-tyni", "", "Did you mean 'rtmdet-tiny'"),
        ("yolact_r50", "", "learns masks"),
    ],
)
def test_a_config_that_cannot_train_says_why(name, text, message, tmp_path):
    write(tmp_path / "mine.py", text)
    with pytest.raises(InputError, match=message):
        rehearse(resolve_model(name, folder=tmp_path))
