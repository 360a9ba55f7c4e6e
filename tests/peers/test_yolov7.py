"""Our YOLOv7 against MMYOLO's, in fp64, with the same random weights."""

import importlib.metadata

import pytest
import torch
from peers.twins import calibrate, layers_in_call_order, make_twins
from support import network, random_targets

from uavdet.boxes import Targets, to_corners
from uavdet.layers.conv import fused
from uavdet.yolo import anchors

pytestmark = pytest.mark.peers
CONFIG = "mmyolo/.mim/configs/yolov7/yolov7_l_syncbn_fast_8x16b-300e_coco.py"
HEIGHT, WIDTH = 128, 160


def images():
    return torch.rand(3, 3, HEIGHT, WIDTH, dtype=torch.float64)


def twins(classes):
    import mmcv
    from mmengine import Config, DefaultScope

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mmcv, "__version__", "2.0.1")  # MMYOLO's last release was before mmcv 2.1
        import mmyolo.models  # noqa: F401
        from mmyolo.registry import MODELS

    config = Config.fromfile(importlib.metadata.distribution("mmyolo").locate_file(CONFIG)).model
    config.bbox_head.head_module.num_classes = classes
    config.bbox_head.loss_cls.loss_weight *= classes / 80
    with DefaultScope.overwrite_default_scope("mmyolo"):
        theirs = MODELS.build(config).double()
    ours, batch = network("yolov7", classes).double(), images()
    # MMYOLO runs the two laterals before the rest of the neck.
    laterals = [[ours.neck.top_down3.lateral, ours.neck.top_down4.lateral], theirs.neck.reduce_layers[:2]]
    layers = [
        layers_in_call_order(model, batch, last=moved) for model, moved in zip((ours, theirs), laterals, strict=True)
    ]
    make_twins(*layers)
    for our, (shift, _, scale) in zip(ours.head.levels, theirs.bbox_head.head_module.convs_pred, strict=True):
        our.shift.data, our.scale.data = shift.implicit.data.flatten(), scale.implicit.data.flatten()
    calibrate(batch, ours, theirs)
    return ours, theirs


def compare_losses(ours, theirs, targets):
    batch, targets = images(), targets._replace(boxes=targets.boxes.double())
    corners = to_corners(targets.in_pixels(batch))[targets.valid]
    rows = torch.cat([targets.valid.nonzero()[:, :1], targets.labels[targets.valid][:, None], corners], dim=1)
    facts = [{"batch_input_shape": (HEIGHT, WIDTH)}] * len(batch)
    expected = theirs.train().loss(batch, {"bboxes_labels": rows, "img_metas": facts})
    terms = ours.train().loss(batch, targets)
    assert terms["loss_box"] > 0
    for our, their in (("loss_box", "loss_bbox"), ("loss_object", "loss_obj"), ("loss_class", "loss_cls")):
        # MMYOLO adds its terms up in fp32.
        assert float(terms.get(our, torch.zeros(())).detach()) == pytest.approx(expected[their].item(), rel=1e-5), our


def test_outputs_are_mmyolos():
    (ours, theirs), batch = twins(classes=3), images()
    facts, limits = {"ori_shape": (HEIGHT, WIDTH), "scale_factor": (1, 1)}, theirs.bbox_head.test_cfg
    limits.update(score_thr=0.001, nms={"type": "nms", "iou_threshold": ours.NMS_IOU})
    with torch.no_grad():
        expected = theirs.bbox_head.predict_by_feat(*theirs(batch), [facts] * len(batch), limits, rescale=False)
        found = fused(ours).detect(batch, floor=0.001, cap=300)
    for boxes, scores, labels, their in zip(*found, expected, strict=True):
        kept, inside = scores > 0, boxes.clamp(min=0).minimum(boxes.new_tensor([WIDTH, HEIGHT] * 2))
        assert kept.sum() > 50
        torch.testing.assert_close(
            (inside[kept], scores[kept], labels[kept]), (their.bboxes, their.scores, their.labels)
        )


def apart(classes):
    """Targets that share no anchor. Where two do, the published code's objectness depends on the order of writes."""
    boxes = [[[0.13, 0.17, 0.1, 0.08], [0.83, 0.81, 0.2, 0.3]], [], [[0.52, 0.43, 0.7, 0.6], [0.02, 0.98, 0.03, 0.04]]]
    boxes = [torch.tensor(rows).view(-1, 4) for rows in boxes]
    return Targets.pad(boxes, [torch.randint(classes, (len(rows),)) for rows in boxes])


@pytest.mark.parametrize("classes", [1, 3])
def test_losses_are_mmyolos(classes):
    ours, theirs = twins(classes)
    compare_losses(ours, theirs, apart(classes))
    compare_losses(ours, theirs, random_targets([5, 3, 1], classes))


@pytest.mark.parametrize(("name", "fault"), [("MAX_RATIO", 2), ("OVERLAP_COST", 1), ("TOP_OVERLAPS", 5)])
def test_a_planted_bug_fails(name, fault, monkeypatch):
    monkeypatch.setattr(anchors, name, fault)
    with pytest.raises(AssertionError, match="loss_"):
        compare_losses(*twins(3), apart(3))
