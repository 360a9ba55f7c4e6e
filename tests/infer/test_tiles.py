from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from support import frame
from torch import nn

from bench.data.dataset import Split
from bench.infer.merge import merge
from bench.infer.predictor import Predictor
from bench.infer.tiling import levels
from bench.suite.settings import Protocol
from uavdet.boxes import Predictions

TILED = Protocol(input_size=128, tiled=True)


@given(st.integers(1, 4000), st.integers(1, 2500))
def test_tiles_cover_every_level_with_the_overlap_and_the_last_holds_the_frame(width, height):
    pyramid = levels(TILED, width, height)
    assert pyramid[0][:2] == (width, height) and len(pyramid[-1].corners) == 1
    for level in pyramid:
        for starts, length in zip(zip(*level.corners, strict=True), level[:2], strict=True):
            starts = np.unique(starts)
            assert starts[0] == 0 and starts[-1] == max(0, length - 128)
            assert (np.diff(starts) <= 128 - TILED.tile_overlap).all()


class BrightSpots(nn.Module):
    """A detector that boxes whatever is white in its input, and trusts the larger view."""

    def detect(self, images, floor, cap):
        boxes, scores = torch.zeros(len(images), 4, 4), torch.zeros(len(images), 4)
        for index, image in enumerate(images):
            for slot, (rows, columns) in enumerate(ndimage.find_objects(ndimage.label(image[0].numpy() > 0.5)[0])):
                boxes[index, slot] = torch.tensor([columns.start, rows.start, columns.stop, rows.stop])
                scores[index, slot] = 0.5 + (columns.stop - columns.start) / 300
        return Predictions(boxes, scores, torch.zeros(len(images), 4, dtype=torch.long))


@pytest.mark.parametrize("protocol", [TILED, Protocol(input_size=640)])
def test_detections_come_back_in_original_pixels_once_each(protocol, tmp_path):
    truth = {(700, 400): [[120, 90, 14, 10], [680, 385, 20, 15], [300, 150, 200, 120]], (90, 70): [[30, 20, 12, 9]]}
    frames = []
    for size, boxes in truth.items():
        image = Image.new("RGB", size)
        for x, y, width, height in boxes:
            image.paste("white", (x, y, x + width, y + height))
        image.save(tmp_path / f"{size[0]}.png")
        frames.append(replace(frame(boxes, size=size), path=tmp_path / f"{size[0]}.png"))
    found = Predictor(BrightSpots(), protocol, torch.device("cpu")).predict(Split(tuple(frames)))
    for index, boxes in enumerate(truth.values()):
        got = found.boxes[found.frames == index]
        np.testing.assert_allclose(got[got[:, 2].argsort()], boxes, rtol=0.02, atol=1)


def two_tiles(boxes, scores, labels, tiles):
    """One box in each of two of the five tiles of a 224 px square: four at native scale, and the whole at 128 / 224."""
    raw = Predictions(torch.zeros(5, 1, 4), torch.zeros(5, 1), torch.zeros(5, 1, dtype=torch.long))
    for column, values in zip(raw, (boxes, scores, labels), strict=True):
        column[tiles, 0] = torch.tensor(values, dtype=column.dtype)
    return merge(raw, TILED, 224, 224)


def test_tiles_vote_on_a_box_of_their_own_class():
    boxes = [[100, 20, 120, 40], [9, 20, 29, 40]]  # the second tile starts at 96
    assert two_tiles(boxes, [0.8, 0.4], [0, 0], [0, 1]).boxes.tolist() == [pytest.approx([101, 20, 121, 40])]
    assert two_tiles(boxes, [0.8, 0.39], [0, 0], [0, 1]).boxes.tolist() == [pytest.approx([100, 20, 120, 40])]
    assert two_tiles(boxes, [0.8, 0.4], [0, 1], [0, 1]).boxes[:, 0].tolist() == pytest.approx([100, 105])


@pytest.mark.parametrize(("side", "winner"), [(12, 0.5), (14, 0.9)])
def test_a_reduced_level_leaves_a_small_box_to_the_finer_one(side, winner):
    found = two_tiles([[38, 38, 48, 48], [20, 20, 20 + side, 20 + side]], [0.5, 0.9], [0, 0], [0, 4])
    assert found.scores.tolist() == pytest.approx([winner])


def test_a_raised_floor_changes_no_box_above_it():
    class Scattered(nn.Module):
        def detect(self, images, floor, cap):
            corners = 100 * torch.rand(len(images), 40, 2, generator=(random := torch.Generator().manual_seed(0)))
            scores = torch.rand(len(images), 40, generator=random)
            return Predictions(torch.cat([corners, corners + 24], -1), scores, torch.zeros_like(scores).long())

    predictor, tiles = Predictor(Scattered(), TILED, torch.device("cpu")), torch.zeros(5, 128, 128, 3).byte()
    (every,), (fewer,) = (predictor.detect([tiles], [(224, 224)], floor) for floor in (0, 0.7))
    assert len(every.scores) > len(fewer.scores) and (every.scores > 0.7).sum() > 10
    torch.testing.assert_close(every.boxes[every.scores > 0.7], fewer.boxes[fewer.scores > 0.7])


def test_the_floor_and_the_cap_apply_and_a_diverged_model_is_an_error():
    boxes, labels = torch.tensor([[[0.0, 0, 9, 9]] * 4]), torch.zeros(1, 4, dtype=torch.long)
    raw = Predictions(boxes, torch.tensor([[0.2, 0.0005, 0.9, 0.5]]), labels)
    assert merge(raw, Protocol(input_size=64), 64, 64).scores.tolist() == pytest.approx([0.9, 0.5, 0.2])
    assert len(merge(raw, Protocol(input_size=64, max_detections=2), 64, 64).scores) == 2
    with pytest.raises(FloatingPointError):
        merge(raw._replace(boxes=boxes / 0), Protocol(input_size=64), 64, 64)
