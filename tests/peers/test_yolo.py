"""Our YOLOv5, v8 and 11 against Ultralytics', in fp64, with the same random weights."""

from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from peers.twins import calibrate, layers_in_call_order, make_twins
from support import network, random_targets
from torch import nn

from bench.measure.cost import thop_counts
from uavdet.boxes import to_centres
from uavdet.layers.conv import fused
from uavdet.yolo import blocks, head, loss

pytestmark = pytest.mark.peers
MODELS = ["yolov5m", "yolov8n", "yolov8s", "yolov8m", "yolov8l", "yolo11n", "yolo11m"]
SHAPE = (3, 3, 128, 160)


@pytest.fixture(autouse=True)
def fp64():
    torch.set_default_dtype(torch.float64)  # Ultralytics makes its sums and targets in the default type
    yield
    torch.set_default_dtype(torch.float32)


def peer(name, classes):
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel(f"{name}.yaml", nc=classes, verbose=False)
    model.args = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)
    return model


def twins(name, classes):
    ours, theirs, images = network(name, classes), peer(name, classes), torch.rand(SHAPE)
    detect = theirs.model[-1]
    make_twins(
        layers_in_call_order(ours, images, last=[ours.head.boxes, ours.head.classes]),
        layers_in_call_order(theirs, images, last=[detect.cv2, detect.cv3]),
    )
    for our, their in zip(ours.head.boxes, detect.cv2, strict=True):
        our[-1].bias.data = their[-1].bias.data = -0.6 * torch.arange(64.0).remainder(16)  # boxes of the targets' size
    calibrate(images, ours, theirs)
    return ours, theirs


def compare_outputs(ours, theirs):
    images = torch.rand(SHAPE)
    corners, scores = ours(images)
    assert scores.std() > 1e-4
    expected = theirs(images)[0].transpose(1, 2)
    torch.testing.assert_close(torch.cat([to_centres(corners), scores], dim=-1), expected, rtol=1e-8, atol=1e-8)


def compare_losses(ours, theirs, counts, classes):
    images, targets = torch.rand(SHAPE), random_targets(counts, classes)
    image_of = targets.valid.nonzero()[:, 0]
    batch = {
        "img": images,
        "batch_idx": image_of,
        "cls": targets.labels[targets.valid],
        "bboxes": targets.boxes[targets.valid],
    }
    terms, (total, per_image) = ours.train().loss(images, targets), theirs.train().loss(batch)
    # The two put their guards against dividing by zero, of 1e-7, in different places.
    torch.testing.assert_close(torch.stack(list(terms.values())), per_image * len(images), rtol=1e-6, atol=0)
    assert (terms["loss_box"] > 0) == any(counts)
    first = [next(model.parameters()) for model in (ours, theirs)]
    (our_gradient,), (their_gradient,) = map(
        torch.autograd.grad, [sum(terms.values()), total.sum()], first, strict=True
    )
    assert (our_gradient - their_gradient).norm() < 1e-5 * their_gradient.norm()


@pytest.mark.parametrize("name", MODELS)
def test_outputs_and_losses_are_ultralytics(name):
    ours, theirs = twins(name, classes=3)
    compare_outputs(ours, theirs)
    compare_outputs(fused(ours), theirs)
    compare_losses(ours, theirs, [12, 0, 2], classes=3)


@pytest.mark.parametrize("counts", [[1, 1, 0], [0, 0, 0], [40, 25, 3]])
def test_the_loss_at_one_class_with_few_targets_none_or_a_crowd(counts):
    compare_losses(*twins("yolov8n", classes=1), counts, classes=1)


@pytest.mark.parametrize(
    ("module", "name", "fault"),
    [
        (blocks, "pooled_pyramid", lambda x: torch.cat([x, *[F.max_pool2d(x, 5, 1, 2)] * 3], dim=1)),
        (blocks, "Skip", nn.Sequential),
        (blocks, "attend", lambda query, key, value: F.scaled_dot_product_attention(query, key, value, scale=1 / 8)),
        (head, "cell_corners", lambda *given, real=head.cell_corners: (real(*given)[0].flip(1), real(*given)[1])),
        (loss, "CELLS_PER_TARGET", 13),
        (loss, "SCORE_POWER", 1),
        (loss, "BINS", 4),
    ],
)
def test_a_planted_bug_fails(module, name, fault, monkeypatch):
    monkeypatch.setattr(module, name, fault)
    ours, theirs = twins("yolo11n", classes=3)
    with pytest.raises(AssertionError, match="not close"):
        compare_outputs(ours, theirs)
        compare_losses(ours, theirs, [12, 0, 2], classes=3)


def test_nms_keeps_the_same_boxes():
    from ultralytics.utils.ops import non_max_suppression

    (ours, theirs), images = twins("yolov8n", classes=3), torch.rand(SHAPE)
    with torch.no_grad():
        found = ours.detect(images, floor=0.001, cap=300)
        expected = non_max_suppression(theirs(images), 0.001, 0.7, multi_label=True, max_det=300, max_time_img=60)
    for boxes, scores, labels, their_rows in zip(*found, expected, strict=True):
        rows = torch.cat([boxes, scores[:, None], labels[:, None]], dim=1)[scores > 0]
        assert len(rows) > 50
        torch.testing.assert_close(rows, their_rows.double())


@pytest.mark.parametrize("name", ["yolov5m", "yolov8n", "yolo11n"])
def test_head_biases_start_alike(name):
    ours, detect = network(name, 3).head, peer(name, 3).model[-1]
    for our, their in zip([*ours.boxes, *ours.classes], [*detect.cv2, *detect.cv3], strict=True):
        torch.testing.assert_close(our[-1].bias, their[-1].bias)


@pytest.mark.parametrize("name", ["yolov8s", "yolo11n"])
def test_the_thop_convention_is_thops(name):
    import thop

    image = torch.rand(1, 3, 320, 320)
    expected, _ = thop.profile(peer(name, 1).fuse(verbose=False).eval(), (image,), verbose=False)
    assert thop_counts(fused(network(name)), image)[0] == pytest.approx(expected, rel=0.005)
