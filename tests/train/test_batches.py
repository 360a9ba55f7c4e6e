import colorsys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from support import frame

from bench.data.cache import ImageCache
from bench.data.dataset import Split
from bench.suite.rows import named_recipe
from bench.train.augment import augment, scale_hue, scale_saturation_and_value
from bench.train.batches import Batches
from bench.train.views import Spot
from uavdet.boxes import to_corners

NO_COLOUR = {"hue": 0, "saturation": 0, "brightness": 0}


def batches(tmp_path, recipe, **changes):
    """Of one black frame, in which the only target is white and a decoy is blue."""
    image = Image.new("RGB", (500, 260))
    image.paste("white", (300, 60, 340, 84))
    image.paste("blue", (40, 200, 50, 210))
    image.save(tmp_path / "frame.png")
    split = Split((replace(frame([300, 60, 40, 24], size=image.size), path=tmp_path / "frame.png"),))
    recipe = named_recipe(recipe).model_copy(update=NO_COLOUR | changes)
    cache = ImageCache(tmp_path, split, None if recipe.tiled else recipe.input_size)
    cache.build()
    return Batches(cache, recipe, seed=0)


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("efpnet-paper", {"input_size": 256}),
        ("efpnet-paper", {"input_size": 256, "mosaic": 1}),
        ("crops", {"mosaic": 0}),
        ("crops", {"mosaic": 1}),
    ],
)
def test_boxes_follow_the_pixels_through_every_augmentation(recipe, changes, tmp_path):
    source, checked = batches(tmp_path, recipe, **changes), 0
    for step in range(4):
        batch = source[step]
        for image, boxes, valid in zip(
            augment(batch, source.recipe), batch.targets.boxes, batch.targets.valid, strict=True
        ):
            white = (image[0] > 0.75).float()
            corners = (to_corners(boxes[valid]) * len(white)).round().int().tolist()
            for left, top, right, bottom in corners:
                assert white[top + 1 : bottom - 1, left + 1 : right - 1].all()
                if len(corners) == 1 and not changes.get("mosaic"):
                    assert white[max(0, top - 1) : bottom + 1, max(0, left - 1) : right + 1].sum() == white.sum()
                checked += 1
    assert checked > 15


def test_a_mosaic_of_frames_labels_what_it_shows_and_stops_near_the_end(tmp_path):
    source = batches(tmp_path, "efpnet-paper", input_size=256, mosaic=1, epochs=100)
    counts = [source[step].targets.valid.sum(1).max() for step in range(len(source))]
    assert max(counts) == 4 and max(counts[90:95]) > 1 and max(counts[95:]) == 1
    for step in range(10):
        batch = source[step]
        white = (batch.pixels[..., 0] > 127).float().mean((1, 2))
        torch.testing.assert_close(white, batch.targets.boxes[..., 2:].prod(-1).sum(1), rtol=0.1, atol=0.002)


def test_a_batch_depends_on_its_step_alone_and_has_fixed_shapes(tmp_path):
    source = batches(tmp_path, "crops")
    first, other, again = source[5], source[6], source[5]
    torch.testing.assert_close(first, again)
    assert not first.pixels.equal(other.pixels) and first.targets.boxes.shape == other.targets.boxes.shape


def test_some_crops_are_empty_and_mined_places_are_shown(tmp_path):
    source = batches(tmp_path, "crops", mosaic=0)

    def share_with_decoy():
        pixels = torch.cat([source[step].pixels for step in range(10)]).int()
        return (pixels[..., 2] - pixels[..., 0] > 150).flatten(1).any(1).float().mean()

    assert 0.1 < np.mean([(~source[step].targets.valid.any(1)).float().mean() for step in range(10)]) < 0.7
    before = share_with_decoy()
    source.crops.false_alarms = [Spot(0, (40, 200, 10, 10))]
    assert share_with_decoy() > before + 0.15


def test_colour_gains_are_those_of_hsv():
    torch.manual_seed(0)
    images, gains = torch.rand(40, 3, 1, 1), 0.3 + 1.4 * torch.rand(3, 40, 1, 1, 1)
    images[0], images[1] = 0, 0.5
    result = scale_saturation_and_value(scale_hue(images, gains[0]), gains[1], gains[2])
    for pixel, gain, got in zip(images.flatten(1), gains.flatten(1).T, result.flatten(1), strict=True):
        hue, saturation, value = np.array(colorsys.rgb_to_hsv(*pixel.tolist())) * gain.numpy()
        assert got.tolist() == pytest.approx(colorsys.hsv_to_rgb(hue % 1, min(1, saturation), min(1, value)), abs=1e-4)
