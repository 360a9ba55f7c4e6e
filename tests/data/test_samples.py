"""Real downloads and exports, against counts that their sources give."""

import json
import random
import shutil

import numpy as np
import pytest
from PIL import Image
from support import SHARED_DATA, needs_real_data, truth_as_results, write

from bench import audit_data
from bench.audit.audit import audit_dataset
from bench.data.images import decode_frame
from bench.data.read import read_dataset
from bench.errors import InputError
from bench.execute.score_file import score_file
from bench.suite.choices import Choices

pytestmark = needs_real_data
FORMATS, DUT = SHARED_DATA / "formats", SHARED_DATA / "dut-960"


def leaks(summary):
    return [finding.count for finding in summary.findings if finding.kind == "leakage"]


@pytest.mark.parametrize(
    ("name", "layout", "classes", "images", "boxes"),
    [
        ("coco-halmstad", "COCO", 1, 92, 83),
        ("coco-roboflow", "COCO", 13, 29, 376),
        ("drone-vs-bird/clips", "Drone-vs-Bird", 1, 1240, 1137),
        ("drone-vs-bird/real-annotations", "Drone-vs-Bird", 1, 106_485, 119_259),
        ("dut-bad-labels", "VOC", 1, 1, 0),
        ("visdrone", "VisDrone", 10, 2, 155),
        ("yolo-augmented-leak", "YOLO", 1, 3, 3),
        ("yolo-polygon-labels", "YOLO", 2, 5, 4),
    ],
)
def test_every_sample_reads(name, layout, classes, images, boxes, tmp_path):
    summary = audit_data(FORMATS / name, out=tmp_path)
    counts = [sum(getattr(split, field) for split in summary.splits.values()) for field in ("images", "boxes")]
    assert (summary.layout, len(summary.classes), *counts) == (layout, classes, images, boxes)
    # Halmstad's videos differ between its splits, but were taken from the same few tripods.
    assert bool(leaks(summary)) == (name in ("coco-halmstad", "yolo-augmented-leak"))


def test_the_real_drone_vs_bird_labels_have_their_empty_frames_and_negative_corners():
    dataset = read_dataset(FORMATS / "drone-vs-bird/real-annotations")
    assert dataset.footage == (77, 106_485, 119_259) and dataset.irregularities.counts == {"overrun": 214}
    assert sum(not len(frame.boxes) for frame in dataset.frames) == 9086


def test_sampled_frames_are_the_makers_own_stills(tmp_path):
    frames = {f.path.name: f for f in read_dataset(FORMATS / "drone-vs-bird/clips", work=tmp_path).frames}
    stills = [f for f in read_dataset(FORMATS / "coco-halmstad").frames if f.group in ("V_DRONE_050", "V_DRONE_108")]
    assert len(stills) == 8
    for still in stills:
        frame = frames[f"{still.group}_{int(still.path.stem[-4:]):06}.jpg"]
        np.testing.assert_allclose(frame.boxes, still.boxes, atol=1)
        assert np.abs(decode_frame(frame) - decode_frame(still).astype(float)).mean() < 4


@pytest.mark.parametrize(
    ("name", "split"), [("coco-roboflow", "test"), ("visdrone", "val"), ("yolo-polygon-labels", "val")]
)
def test_a_samples_own_truth_scores_100(name, split, tmp_path):
    dataset = read_dataset(FORMATS / name)
    path = write(tmp_path / "truth.json", json.dumps(truth_as_results(dataset, split)))
    assert score_file(path, dataset, split, first_category=1 if "yolo" in name else None)["ap"] == pytest.approx(100)


def test_a_data_yaml_alone_names_its_classes():
    with pytest.raises(InputError, match="names the classes birds, drones, plane, but no image"):
        read_dataset(FORMATS / "yolo-multiclass")


def test_the_frame_that_is_stored_upside_down_is_turned(tmp_path):
    path = shutil.copy(FORMATS / "exif/drone (11).jpg", tmp_path)
    write(tmp_path / "Drone (11).txt", "0 0.5 0.25 0.1 0.1")
    (frame,) = read_dataset(tmp_path).frames
    assert np.abs(decode_frame(frame)[::9] - np.asarray(Image.open(path).rotate(180), float)[::9]).mean() < 1


@pytest.fixture(scope="module")
def dut():
    return read_dataset(DUT)


def linked(dut, root, split_of):
    """dut-960 without its groups.csv."""
    for frame in dut.frames:
        for path in (frame.path, frame.path.parents[1] / "xml" / f"{frame.path.stem}.xml"):
            link = root / split_of(frame) / path.parent.name / path.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
    return root


def test_dut_960_has_its_published_counts(dut):
    assert [(len(s), s.targets) for s in dut.splits.values()] == [(1833, 1842 - 1), (383, 389), (384, 390)]
    assert len(set(dut.splits["test"].group_numbers)) == 77


def test_dut_960_does_not_leak_until_it_is_split_at_random(dut, tmp_path):
    given = audit_data(linked(dut, tmp_path / "given", lambda frame: frame.path.parts[-3]), out=tmp_path)
    assert not leaks(given) and len([row for row in given.nearest if row.nearest_split == "train"]) == 383 + 384
    homes = dict(zip(dut.frames, random.Random(0).choices(list(dut.splits), [70, 15, 15], k=2600), strict=True))
    shuffled = audit_data(linked(dut, tmp_path / "shuffled", homes.get), out=tmp_path)
    assert all(s.nearest_training.near_duplicates > 0.75 * s.images for s in list(shuffled.splits.values())[1:])


def test_splits_made_of_dut_960_have_their_shares_and_do_not_leak(dut, tmp_path):
    made = audit_dataset(linked(dut, tmp_path / "set", lambda frame: "."), Choices(), tmp_path / "work")
    assert [len(split) for split in made.dataset.splits.values()] == pytest.approx([1820, 390, 390], abs=20)
    assert not made.near_duplicates
