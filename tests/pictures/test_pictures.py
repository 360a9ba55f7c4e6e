"""Heat maps, feature maps, and the rule that picks frames."""

from dataclasses import replace

import pytest
import torch
from support import detections, frame, network

from bench.data.dataset import Split
from bench.measure.accuracy import Scoring
from bench.pictures.choice import choose_frames
from bench.pictures.maps import hires_cam, last_dysample, upsampled
from bench.suite.settings import Protocol
from uavdet.boxes import Predictions
from uavdet.layers.conv import fused
from uavdet.network import Network


class TwoDetections(Network):
    """One scores twice the first channel at one place, and the other the second channel at another."""

    def features(self, images):
        return [images]

    def loss(self, images, targets):
        raise NotImplementedError

    def detect(self, images, floor, cap):
        (level,) = self.features(images)
        return Predictions(None, torch.stack([2 * level[:, 0, 5, 7], level[:, 1, 20, 30]], dim=1), None)


@pytest.mark.parametrize(("threshold", "second"), [(0.1, 0.3), (0.5, 0), (0.99, 0)])
def test_hirescam_puts_each_explained_score_where_it_came_from(threshold, second):
    heat = hires_cam(TwoDetections(), torch.full((1, 3, 64, 64), 0.3), Protocol(input_size=64), threshold)
    assert (heat[5, 7], heat[20, 30], heat.sum()) == pytest.approx((0.6, second, 0.6 + second))


@pytest.mark.parametrize("model", ["efpnet-nano", "yolov8n", "spotter", "faster-rcnn", "ssd"])
def test_the_gradient_reaches_the_maps_of_each_kind_of_detector(model):
    subject, image = fused(network(model)).requires_grad_(False), torch.rand(1, 3, 128, 128)
    heat = hires_cam(subject, image, Protocol(input_size=128, score_floor=0, max_detections=5), 0)
    assert heat.shape == (128, 128) and heat.isfinite().all() and heat.max() > 0


def test_dysample_differs_from_bilinear_by_its_offsets_alone():
    subject, image = fused(network("efpnet-nano")), torch.rand(1, 3, 128, 128)
    upsampler = last_dysample(subject)
    torch.nn.init.zeros_(upsampler.offset.weight)
    still = upsampled(subject, upsampler, image)
    torch.nn.init.constant_(upsampler.offset.bias, 2)
    assert still.difference.max() < 1e-3 * upsampled(subject, upsampler, image).difference.max()
    assert (still.source.shape, still.learned[4].shape) == ((8, 8), (32, 32))


def test_the_frames_shown_include_the_losses_and_the_failures():
    boxes = [[10 * n, 0, 10 + n, 10] for n in range(7)]
    split = Split(tuple(replace(frame(box), group=scene) for box, scene in zip(boxes, "aabcdef", strict=True)))
    scorings = [
        Scoring(split, 1, detections([[n, *boxes[n], 1, 0] for n in found]), 300)
        for found in ([2, 4, 5, 6], [0, 4, 5, 6])
    ]
    chosen = choose_frames(split, scorings[0].truth, [scoring.outcome(0.5) for scoring in scorings])
    assert {each.reason: each.frame for each in chosen} == {
        "largest gain": 0,
        "largest loss": 2,
        "hardest for all": 3,
        "fewest errors": 5,
    }
    assert [each.focus.tolist() for each in chosen] == [boxes[each.frame] for each in chosen]
