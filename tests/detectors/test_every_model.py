import inspect

import pytest
import torch
from support import network, random_targets
from torch import nn

from bench.suite.catalogue import catalogue, config_path
from uavdet.boxes import to_corners
from uavdet.layers.conv import fused
from uavdet.rtdetr.denoising import denoising_queries
from uavdet.slots import PARTS

AS_COUNTED = {"neck": {"type": "psft", "topk": 0, "gate": True}, "attention": "hilo"}
MODELS = [(name, {}) for name in catalogue().models]
MODELS += [("rtdetr-nano", AS_COUNTED), ("rtdetr-nano", {"neck": {"type": "psft", "gate": True}})]
# The paper counts a gate that nothing calls when the top-k branch is off.
UNUSED_WHEN_AS_COUNTED = {"encoder.neck.hsft.attention.gate.weight", "encoder.neck.hsft.attention.gate.bias"}
every_model = pytest.mark.parametrize(("base", "slots"), MODELS)


@every_model
def test_an_empty_batch_has_a_finite_loss_and_gradient(base, slots):
    model = network(base, **slots)
    terms = model.loss(torch.rand(2, 3, 96, 64), random_targets([0, 0]))
    sum(terms.values()).backward()
    assert terms["loss_class"] > 0 and terms["loss_l1"] == terms["loss_giou"] == 0
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters() if parameter.grad is not None)


@every_model
def test_every_tensor_gets_a_gradient(base, slots):
    model = network(base, classes=2, **slots)
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)
    for _ in range(2):  # layers that start at zero hide those before them for one step
        optimiser.zero_grad()
        sum(model.loss(torch.rand(2, 3, 96, 128), random_targets([2, 1], classes=2)).values()).backward()
        optimiser.step()
    dead = {name for name, parameter in model.named_parameters() if parameter.grad is None or not parameter.grad.any()}
    assert dead == (UNUSED_WHEN_AS_COUNTED if slots == AS_COUNTED else set())


@pytest.mark.parametrize("name", ["rtdetr-nano", "efpnet-nano"])
def test_fusing_changes_no_output(name):
    model, images = network(name).double(), torch.rand(2, 3, 96, 64, dtype=torch.float64)
    for norm in (module for module in model.modules() if isinstance(module, nn.BatchNorm2d)):
        norm.momentum = 1.0
        nn.init.normal_(norm.bias)
    model(images)
    torch.testing.assert_close(fused(model)(images), model.eval()(images))


def test_classes_start_at_one_percent():
    decoder = network("rtdetr-nano").decoder
    for head in (decoder.proposal_head, *decoder.heads):
        assert head.score.bias.sigmoid().item() == pytest.approx(0.01)


def test_boxes_and_losses_stay_in_fp32_under_bf16():
    model, images = network("efpnet-nano"), torch.rand(2, 3, 64, 64)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = [*model.loss(images, random_targets([1, 2])).values(), *model.eval()(images)[:2]]
    assert {output.dtype for output in outputs} == {torch.float32}
    assert not torch.equal(outputs[-2], outputs[-2].bfloat16().float())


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
    assert {path.stem for path in config_path("efpnet").parent.glob("*.py")} == set(catalogue().models)
