import contextlib
import inspect
import re

import pytest
import torch
from support import network, random_targets
from torch import nn

from bench.suite.catalogue import catalogue, config_path
from uavdet.boxes import Targets, to_corners
from uavdet.layers.conv import fused
from uavdet.rtdetr.denoising import denoising_queries
from uavdet.slots import PARTS

AS_COUNTED = {"neck": {"type": "psft", "topk": 0, "gate": True}, "attention": "hilo"}
BOTH_PAPERS = {"context": "csce", "gate": "agff", "loss": "iou-adaptive", "downsample": "fd", "align": "sac"}
MODELS = [(name, {}) for name in catalogue().models]
MODELS += [("rtdetr-nano", AS_COUNTED), ("rtdetr-nano", {"neck": {"type": "psft", "gate": True}})]
MODELS += [
    ("efpnet-nano", BOTH_PAPERS),
    ("efpnet-nano", {"backbone": "efficientvit"}),
    ("yolov8n", {"upsample": "dysample"}),
]
every_model = pytest.mark.parametrize(("base", "slots"), MODELS)
one_of_a_kind = pytest.mark.parametrize(
    "name",
    [
        "rtdetr-nano",
        "efpnet-nano",
        "csce-detr-nano",
        "uav-detr",
        "yolo11n",
        "yolov7",
        "spotter",
        "faster-rcnn",
        "ssd",
        "deformable-detr",
    ],
)


def images(base):
    side = catalogue().models[base].min_input
    return torch.rand(2, 3, side, side + 32)


def never_trained(base, slots):
    """What a published model carries and counts, but never uses or never changes."""
    if slots == AS_COUNTED:
        modules = ["encoder.neck.hsft.attention.gate"]
    elif base == "uav-detr" or slots == BOTH_PAPERS:
        places = ["neck.kernel.focus"] * (base == "uav-detr") + ["down3.filtered.0", "down4.filtered.0", "align.focus"]
        modules = [f"encoder.{place}.unused" for place in places]
    else:
        modules = ["backbone.norms.0"] * (base == "rtdetr-fasternet")
    constants = {"head.bins"} if base.startswith("yolo") and base != "yolov7" else set()
    return {f"{module}.{kind}" for module in modules for kind in ("weight", "bias")} | constants


@every_model
def test_an_empty_batch_has_a_finite_loss_and_gradient(base, slots):
    model = network(base, **slots)
    terms = model.loss(images(base), random_targets([0, 0]))
    sum(terms.values()).backward()
    of_scores = [term for name, term in terms.items() if re.search("cls|class|object", name)]
    # SSD takes three negatives for each positive, so it learns nothing from an empty image.
    assert sum(terms.values()) == sum(of_scores) and (sum(of_scores) > 0) == (base != "ssd")
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters() if parameter.grad is not None)


@every_model
def test_every_tensor_gets_a_gradient(base, slots):
    model, batch, targets = network(base, classes=2, **slots), images(base), random_targets([2, 2], classes=2)
    if base == "ssd" or base.startswith("yolo"):
        # A level's own layers learn only from targets of its size, and the last level's are large.
        sides = torch.tensor([20.0, 45, 100, 150, 210, 260, 315])[:, None].expand(-1, 2) / 320
        boxes = torch.cat([torch.full_like(sides, 0.5), sides], dim=1)
        side = 320 if base == "ssd" else 480
        batch, targets = torch.rand(1, 3, side, side), Targets.pad([boxes], [torch.arange(7) % 2])
    optimiser, dead = torch.optim.SGD(model.parameters(), lr=1e-4), set(dict(model.named_parameters()))
    for _ in range(2):  # layers that start at zero hide those before them for one step
        optimiser.zero_grad()
        sum(model.loss(batch, targets).values()).backward()
        optimiser.step()
        dead -= {name for name, weight in model.named_parameters() if weight.grad is not None and weight.grad.any()}
    assert dead == never_trained(base, slots)


@one_of_a_kind
def test_fusing_changes_no_output(name):
    model, batch = network(name).double(), images(name).double()
    for norm in (module for module in model.modules() if isinstance(module, nn.BatchNorm2d)):
        norm.momentum = 1.0
        nn.init.normal_(norm.bias)
        nn.init.uniform_(norm.weight, 0.5, 1)
    with torch.no_grad():
        model.features(batch)
        torch.testing.assert_close(fused(model).features(batch), model.eval().features(batch))


@one_of_a_kind
def test_boxes_and_losses_stay_in_fp32_under_bf16(name):
    model, batch = network(name), images(name)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = [*model.loss(batch, random_targets([1, 2])).values(), *model.eval().detect(batch, 0, 300)[:2]]
    assert {output.dtype for output in outputs} == {torch.float32}
    assert not torch.equal(outputs[-2], outputs[-2].bfloat16().float())


@pytest.mark.parametrize("name", ["yolo11n", "faster-rcnn", "ssd", "deformable-detr"])
def test_the_protocols_floor_and_cap_replace_the_models_own(name):
    model, batch = network(name, classes=40).eval(), torch.rand(1, 3, 128, 128)
    with torch.no_grad():
        assert [(model.detect(batch, 1e-9, cap).scores > 0).sum() for cap in (7, 250)] == [7, 250]


@pytest.mark.parametrize("name", ["csce-detr-nano", "uav-detr", "yolo11n", "yolov7", "spotter"])
def test_our_own_models_read_from_the_device_only_to_match(name, monkeypatch):
    # A tensor on the meta device has no values, so any read, or any shape that depends on one, raises.
    monkeypatch.setattr("uavdet.rtdetr.loss.match", lambda outputs, _: outputs.logits[..., 0].long())
    model, targets = network(name, classes=2).to("meta"), random_targets([2, 0], classes=2)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: contextlib.nullcontext())  # which knows no meta device
    terms = model.loss(images(name).to("meta"), targets._make(column.to("meta") for column in targets))
    sum(terms.values()).backward()
    assert next(model.parameters()).grad.is_meta


def test_classes_start_at_one_percent():
    decoder = network("rtdetr-nano").decoder
    for head in (decoder.proposal_head, *decoder.heads):
        assert head.score.bias.sigmoid().item() == pytest.approx(0.01)


def test_denoising_shapes_do_not_depend_on_the_targets_and_noise_is_bounded():
    torch.manual_seed(0)
    for counts in ([0, 0], [1, 0], [3, 2], [14, 1]):
        targets = random_targets(counts)
        noised = denoising_queries(targets, pairs=10, queries=5, classes=1)
        assert noised.box_logits.shape == (2, 20, 4) and noised.blocked.shape == (25, 25)
        true = targets.boxes[:, noised.target]
        moved = (to_corners(noised.box_logits.sigmoid()) - to_corners(true)).abs() / true[..., 2:].repeat(1, 1, 2)
        assert (moved[noised.positive] <= 0.501).all()
        assert (moved[(noised.labels == 0) & ~noised.positive].amax(-1) > 0.499).all()


def test_the_catalogue_describes_the_real_parts_and_configs():
    def options(build):
        parameters = inspect.signature(build).parameters.values()
        fixed = ("depths", "bottleneck")
        return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY and p.name not in fixed}

    listed = {slot: {name: part.options for name, part in parts.items()} for slot, parts in catalogue().slots.items()}
    assert listed == {slot: {name: options(build) for name, build in parts.items()} for slot, parts in PARTS.items()}
    assert {path.stem for path in config_path("efpnet").parent.glob("[!_]*.py")} == set(catalogue().models)
