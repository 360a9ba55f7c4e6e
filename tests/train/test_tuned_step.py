"""The tuned step and its replay against the plain step."""

import pytest
import torch
from recorder import CpuRecorder
from support import network, random_targets
from torch.overrides import TorchFunctionMode

from bench.data.cache import ImageCache
from bench.own.layout import laid_out
from bench.precision import computing
from bench.replay import WARMUP_CALLS, Replay
from bench.suite.rows import named_recipe
from bench.train.batches import Batches
from bench.train.step import columns, gradient_step
from uavdet.host import around_visits

CPU = torch.device("cpu")
LARGE = [("rtdetr-r18", 256), ("efpnet", 256), ("csce-detr", 256), ("yolov8m", 256), ("dino", 224)]
SIDES = [("efpnet-nano", 256), ("csce-detr-nano", 256), ("yolov8n", 256), ("spotter", 128)]
SIDES += [
    pytest.param(*each, marks=pytest.mark.slow) for each in (*LARGE, ("faster-rcnn", 128), ("deformable-detr", 128))
]


class SameChoices(TorchFunctionMode):
    """Gives a second pass the first one's top-k and matching. At a near tie, any rounding changes them."""

    def __init__(self, choices):
        super().__init__()
        self.choices, self.earlier = choices, iter(list(choices))

    def choose(self, afresh):
        if (choice := next(self.earlier, None)) is None:
            self.choices.append(choice := afresh())
        return choice

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        def afresh():
            return function(*arguments, **keywords or {})

        return self.choose(afresh) if function in (torch.Tensor.topk, torch.topk) else afresh()


def loss_and_gradient(model, images, targets, precision, is_tuned, choices):
    torch.manual_seed(1)
    with SameChoices(choices) as same, around_visits(same.choose), computing(CPU, precision, is_tuned=is_tuned):
        loss = sum(model.loss(images, targets).values())
    gradients = torch.autograd.grad(loss, [each for each in model.parameters() if each.requires_grad])
    return loss.item(), torch.cat([each.flatten() for each in gradients])


def distance(ours, plain):
    return float((ours - plain).norm() / plain.norm())


@pytest.mark.parametrize(("name", "side"), SIDES)
def test_the_tuned_steps_loss_and_gradient_are_the_plain_ones(name, side):
    model, targets = laid_out(network(name), CPU), random_targets([12, 6])  # each box has kinks in its loss
    images = torch.nn.functional.interpolate(torch.rand(2, 3, 16, 16), side, mode="bicubic")
    images, choices = images.contiguous(memory_format=torch.channels_last), []
    with torch.no_grad():
        for weight in model.parameters():  # fresh ones have zeros, which would hide what lies before them
            weight.add_(0.01 * torch.randn_like(weight) * (weight.requires_grad and not weight.any()))
        # With half its ReLUs shut, a fresh deep network is chaotic: any rounding turns its gradient, in fp32 too.
        for norm in (module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)):
            norm.bias.fill_(2)
    loss, gradient = loss_and_gradient(model, images, targets, "fp32", False, choices)
    in_bf16 = 0.33 if name.startswith("yolo") else 0.15
    for precision, (of_loss, of_gradient) in {"fp32": (1e-5, 1e-4), "bf16": (0.005, in_bf16)}.items():
        tuned = loss_and_gradient(model, images, targets, precision, True, choices)
        assert tuned[0] == pytest.approx(loss, rel=of_loss) and distance(tuned[1], gradient) < of_gradient


@pytest.fixture
def recorder(monkeypatch):
    made = CpuRecorder()
    monkeypatch.setattr("bench.replay.Recorder", lambda: made)
    monkeypatch.setattr("bench.train.step._is_safe_to_go_back", lambda loss: True)  # as on a GPU
    return made


@pytest.mark.parametrize(
    ("name", "recipe", "precision", "graphs"),
    [
        ("efpnet-nano", "efpnet-paper", "bf16", 2),
        ("csce-detr-nano", "crops", "fp32", 2),
        ("yolov8n", "csce-paper", "bf16", 1),
        ("spotter", "crops", "bf16", 1),
    ],
)
def test_a_recorded_step_trains_to_the_same_weights_and_stops_only_to_match(
    name, recipe, precision, graphs, recorder, scenes, tmp_path
):
    changes = {"input_size": 64, "batch_size": 2, "precision": precision, "execution": "plain"}  # a GPU's operators
    recipe = named_recipe(recipe).model_copy(update=changes)
    cache = ImageCache(tmp_path, scenes.splits["train"], None if recipe.tiled else 64)
    cache.build()
    batches, ends = Batches(cache, recipe, 0), []
    for wrap in (lambda step: step, Replay):
        model = laid_out(network(name, len(scenes.classes)), CPU)
        step, optimiser, losses = wrap(gradient_step(model, recipe)), torch.optim.AdamW(model.parameters()), []
        for index in range(WARMUP_CALLS + 4):
            losses.append(step(*columns(batches[index])).item())
            optimiser.step()
        ends.append((losses, model.state_dict()))
    torch.testing.assert_close(*ends, rtol=0, atol=0)
    assert len(recorder.graphs) == graphs


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x * x.sum().item(), "reads a value"),
        (lambda x: x[x > 0], "no fixed shape"),
        (lambda x: x + torch.tensor([1, 2]), "from the host"),
    ],
)
def test_the_stand_in_refuses_what_a_graph_cannot_hold(function, cause, recorder):
    replay = Replay(function)
    with pytest.raises(AssertionError, match=cause):
        for _ in range(WARMUP_CALLS + 1):
            replay(torch.ones(2))
