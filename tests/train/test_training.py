from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from support import LABELS, write_dataset
from torch import nn

from bench.data.cache import ImageCache
from bench.data.read import read_dataset
from bench.networks import build_detector
from bench.suite.catalogue import catalogue
from bench.suite.models import NUMERICS_VERSIONS, resolve_model, with_classes
from bench.suite.rows import named_recipe
from bench.train.muon import Muon
from bench.train.optimiser import WeightAverage, learning_rate
from bench.train.run import train, weights_sha256
from bench.train.setup import Training

SHORT = {"input_size": 64, "epochs": 3, "steps_per_epoch": 2, "batch_size": 4, "validate_every": 1, "precision": "fp32"}
# The loss of each epoch, by model, recipe and numerics version. If a change moves it, raise that version with it.
CURVES = {
    ("efpnet-nano", "crops", 1): [17.4748, 22.3439, 20.7624],
    ("efpnet-nano", "efpnet-paper", 1): [33.9721, 18.28, 33.1565],
    ("csce-detr-nano", "csce-paper", 1): [15.0086, 19.2271, 26.0253],
    ("uav-detr", "csce-paper", 1): [19.2982, 53.1008],
    ("yolo11n", "csce-paper", 1): [0.321729, 25.8433],
    ("yolov7", "csce-paper", 1): [0.150226, 0.337564],
    ("spotter", "crops", 1): [1.83007, 1.45269, 2.66222],
    ("faster-rcnn", "csce-paper", 1): [2.27754],
    ("ssd", "csce-paper", 1): [16.8199, 16.4913],
    ("deformable-detr", "csce-paper", 1): [56.0081],
    ("dino", "csce-paper", 1): [68.5881],
}


def training(scenes, folder, recipe="crops", seed=0, announce=lambda line: None, model="efpnet-nano", **changes):
    recipe = named_recipe(recipe).model_copy(update=SHORT | changes)
    images = ImageCache(folder, scenes.splits["train"], None if recipe.tiled else recipe.input_size)
    images.build()
    return Training(
        model=with_classes(resolve_model(model), len(scenes.classes)),
        recipe=recipe,
        seed=seed,
        images=images,
        validation=scenes.splits["val"],
        classes=scenes.classes,
        device=torch.device("cpu"),
        weights=folder / "weights.pt",
        announce=announce,
    )


@pytest.mark.parametrize(("model", "recipe", "version"), CURVES)
def test_the_stored_loss_curve(model, recipe, version, tmp_path):
    # Lossless arithmetic patterns: generated scenes would change with Pillow's drawing and its JPEG encoder.
    root = write_dataset(tmp_path / "data", "coco", LABELS)
    for index, path in enumerate(sorted(root.glob("images/*"))):
        pattern = 127 + 127 * np.sin(np.tensordot([0.1, 0.23, 1.0], np.indices((96, 160, 3)) ** 1.2, 1) + index)
        Image.fromarray(pattern.astype(np.uint8)).save(path, format="PNG")
    scenes = read_dataset(root)
    changes = {"steps_per_epoch": 1, "learning_rate": 1e-4, "mined_frames": 0}
    if not catalogue().models[model].narrow:
        side, epochs = catalogue().models[model].min_input, len(CURVES[model, recipe, version])
        changes |= {
            "epochs": epochs,
            "validate_every": epochs,
            "batch_size": 2,
            "input_size": side,
            "learning_rate": 1e-7,
        }
    setup = training(scenes, tmp_path, recipe, model=model, **changes)
    assert NUMERICS_VERSIONS[setup.model.config["type"]] == version
    assert train(setup).results["losses"] == pytest.approx(CURVES[model, recipe, version], rel=5e-4)


def test_every_family_has_a_stored_loss_curve():
    assert {resolve_model(model).config["type"] for model, _, _ in CURVES} == set(NUMERICS_VERSIONS)


def test_an_interrupted_run_ends_as_an_uninterrupted_one_and_another_seed_does_not(scenes, tmp_path):
    def interrupt(line):
        if line.startswith("epoch 2"):
            raise KeyboardInterrupt

    whole = train(training(scenes, tmp_path / "whole")).results
    with pytest.raises(KeyboardInterrupt):
        train(training(scenes, tmp_path / "broken", announce=interrupt))
    lines = []
    resumed = train(training(scenes, tmp_path / "broken", announce=lines.append)).results
    assert len(lines) == 2 and lines[0] == "resumes after epoch 2"
    for name in ("weights_sha256", "losses"):
        assert resumed[name] == whole[name]
    times = [validation.seconds for validation in resumed["validations"]]
    assert 0 < times[0] < times[1] < times[2] < resumed["seconds"]
    for ours, theirs in zip(resumed["validations"], whole["validations"], strict=True):
        assert ours.model_copy(update={"seconds": theirs.seconds}) == theirs
    assert train(training(scenes, tmp_path / "other", seed=1)).results["weights_sha256"] != whole["weights_sha256"]


@pytest.mark.parametrize("recipe", ["crops", "efpnet-paper"])
def test_the_loading_processes_of_a_gpu_change_nothing(recipe, scenes, tmp_path, monkeypatch):
    setup = training(scenes, tmp_path, recipe, model="spotter", epochs=2)
    alone = train(setup)
    setup.checkpoints.discard()
    monkeypatch.setattr("bench.networks.loader_workers", lambda device: 2)
    helped = train(setup)
    assert helped.results["weights_sha256"] == alone.results["weights_sha256"]
    assert np.array_equal(helped.detections.boxes, alone.detections.boxes)


@pytest.mark.parametrize(("damage", "epoch"), [("cut", 1), ("flipped", 1), ("threads", 2)])
def test_a_damaged_checkpoint_falls_back_and_a_resume_says_when_it_is_not_exact(damage, epoch, scenes, tmp_path):
    def interrupt(line):
        if line.startswith("epoch 2"):
            raise KeyboardInterrupt

    setup, lines = training(scenes, tmp_path / "broken", model="rtdetr-nano", announce=interrupt), []
    with pytest.raises(KeyboardInterrupt):
        train(setup)
    content, last = bytearray(setup.checkpoints.last.read_bytes()), setup.checkpoints.last
    if damage == "threads":
        state = torch.load(last)
        state["conditions"]["threads"] += 1
        torch.save(state, last)
    else:
        content[len(content) // 2 : len(content) // 2 + 4096] = bytes(range(256)) * 16
        last.write_bytes(content[: len(content) // 2] if damage == "cut" else content)
    resumed = train(replace(setup, announce=lines.append)).results
    assert f"resumes after epoch {epoch}" in lines and resumed["bit_exact"] == (damage != "threads")
    assert resumed["weights_sha256"] == train(training(scenes, tmp_path, model="rtdetr-nano")).results["weights_sha256"]


def test_the_saved_weights_are_those_of_the_best_validation(scenes, tmp_path, monkeypatch):
    scores, averages = iter([10, 30, 20]), []
    monkeypatch.setattr("bench.train.epoch_end.Scoring", lambda *_: SimpleNamespace(ap=next(scores), ap50=50))
    setup = training(
        scenes, tmp_path, announce=lambda _: averages.append(torch.load(setup.checkpoints.last)["loop"]["average"])
    )
    results = train(setup).results
    saved = weights_sha256(build_detector(setup.model, setup.weights).state_dict())
    assert results["best_epoch"] == 2
    assert results["weights_sha256"] == saved == weights_sha256(averages[1]) != weights_sha256(averages[2])


def test_warm_up_and_averaging_are_the_papers_at_its_length_and_shrink_with_the_run():
    recipe, model = named_recipe("efpnet-paper"), nn.Linear(1, 1)
    assert [learning_rate(recipe, step, 50_000, 0) for step in (999, 1999, 49_999)] == pytest.approx([5e-5, 1e-4, 1e-4])
    assert learning_rate(recipe, 999, 50_000, 0.1) == pytest.approx(0.05005)
    assert learning_rate(recipe, 49, 500, 0) == pytest.approx(1e-4)
    assert WeightAverage(model, recipe, 50_000).decay(2000) == pytest.approx(0.9999 * (1 - torch.e**-1))
    assert WeightAverage(model, recipe, 500).decay(500) < 0.995


def test_muon_steps_as_torchs_does():
    torch.manual_seed(0)
    shapes = [(16, 4, 3, 3), (16, 36), (40, 12)]
    ours = [
        nn.Parameter(
            torch.zeros(shape).to(memory_format=torch.channels_last) if len(shape) == 4 else torch.zeros(shape)
        )
        for shape in shapes
    ]
    theirs = [nn.Parameter(torch.zeros(len(weight), weight[0].numel())) for weight in ours]
    optimisers = [
        Muon(ours, lr=0.1, weight_decay=2, bf16=False),
        torch.optim.Muon(theirs, lr=0.1, weight_decay=2, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        for our, their in zip(ours, theirs, strict=True):
            our.grad = torch.randn_like(our)
            their.grad = our.grad.flatten(1).clone()
        for optimiser in optimisers:
            optimiser.step()
    for our, their in zip(ours, theirs, strict=True):
        assert (our.flatten(1) - their).norm() < 0.03 * their.norm()  # torch's iterates in bf16
