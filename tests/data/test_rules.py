"""Each irregularity has one rule, and is counted."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from support import LABELS, audit, bench, scene, truth_as_results, voc_xml, write, write_dataset

from bench.data.headers import read_header
from bench.data.images import decode, decode_frame
from bench.data.irregularities import RULES
from bench.data.read import read_dataset
from bench.errors import InputError
from bench.execute.score_file import score_file
from bench.suite.choices import Choices

MANUAL = Path(__file__).parents[2] / "docs/datasets.md"


def change_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    write(path, json.dumps(content))


def ap_of(results, dataset, split, folder):
    return score_file(write(folder / "results.json", json.dumps(results)), dataset, split)["ap"]


def test_irregular_labels_follow_their_rules_and_are_counted(tmp_path):
    root = write_dataset(tmp_path, "dut", LABELS)
    objects = [("DRONE", 151, 1, 161, 10, 0), ("drone", 5, 9, 20, 9, 0), ("drone", 400, 9, 160, 96, 0)]
    objects += [("drone", 201, 1, 210, 10, 0), ("bird", 1, 1, 4, 4, 1)]
    write(root / "train/xml/000001.xml", voc_xml(objects, (160, 96)))
    write(root / "val/xml/000004.xml", voc_xml([("bird", 1, 1, 4, 4, 0)] * 2, (160, 96)))
    (root / "train/xml/000002.xml").rename(root / "train/xml/orphan.xml")
    dataset = read_dataset(root)
    first = dataset.splits["train"].frames[0]
    assert first.boxes.tolist() == [[150, 0, 11, 10], [0, 0, 4, 4]]
    assert (first.labels.tolist(), first.ignored.tolist(), len(dataset.splits["train"])) == ([1, 0], [False, True], 3)
    kinds = "overrun inverted no_area outside repeated_box ignored class_case no_label no_image"
    assert dataset.irregularities.counts == dict.fromkeys(kinds.split(), 1)


def test_the_manual_states_every_rule():
    assert [kind for kind in RULES if f"`{kind}`" not in MANUAL.read_text()] == []


def test_each_split_is_scored_by_its_own_category_ids(tmp_path):
    def renumber(content):
        for item, key in [
            *((c, "id") for c in content["categories"]),
            *((a, "category_id") for a in content["annotations"]),
        ]:
            item[key] = {3: 4, 4: 3}[item[key]]

    root = write_dataset(tmp_path / "set", "coco", LABELS)
    change_json(root / "annotations/val.json", renumber)
    dataset = read_dataset(root)
    assert dataset.splits["val"].frames[0].labels.tolist() == [1] and dataset.irregularities.counts == {
        "category_ids": 3
    }
    for split in ("val", "test"):
        own = json.loads((root / f"annotations/{split}.json").read_text())["annotations"]
        assert ap_of([item | {"score": 1} for item in own], dataset, split, tmp_path) == pytest.approx(100)


def test_roboflows_parent_may_have_the_name_of_a_class(tmp_path):
    def add_parent(content):
        content["categories"] = [c | {"supercategory": "drone"} for c in content["categories"]]
        content["categories"].append({"id": 0, "name": "drone", "supercategory": "none"})

    for path in (write_dataset(tmp_path, "coco", LABELS) / "annotations").iterdir():
        change_json(path, add_parent)
    dataset = read_dataset(tmp_path)
    assert {number: dataset.classes[i] for number, i in dataset.categories["val"].items()} == {3: "bird", 4: "drone"}


def test_yolo_classes_that_differ_in_case_are_one_under_both_ids(tmp_path):
    write(write_dataset(tmp_path / "set", "yolo", LABELS) / "data.yaml", "names: [Drone, drone]")
    dataset = read_dataset(tmp_path / "set")
    assert (dataset.classes, dataset.categories["test"]) == (("drone",), {0: 0, 1: 0})
    assert dataset.irregularities.counts == {"class_case": 1}


def test_another_declared_size_is_counted_and_never_guessed_at(tmp_path):
    root = write_dataset(tmp_path / "set", "dut", LABELS)
    write(root / "val/xml/000004.xml", voc_xml([("drone", 21, 41, 40, 60, 0)], (320, 192)))
    write(root / "train/xml/000002.xml", voc_xml([], (1, 1)))
    found = json.loads(bench("data", root, "--json", cwd=tmp_path).stdout)["findings"][0]
    assert (found["kind"], found["severity"], found["count"]) == ("declared_size", "error", 2)
    for command in (("run", "--suite", "quick"), ("score", "--predictions", "none.json")):
        message = bench(*command, "--data", root, cwd=tmp_path, status=2).stderr
        assert "000004.xml: gives 000004.jpg the size (320, 192), but the image is (160, 96)" in message
        assert "000002" not in message  # it has no box to misplace
    for choice, box in (("image", [20, 40, 20, 20]), ("declared", [10, 20, 10, 10])):
        dataset = read_dataset(root, Choices(boxes_in=choice))
        assert dataset.splits["val"].frames[0].boxes.tolist() == [box] and not dataset.ambiguities


def marked(orientation):
    image, exif = Image.new("RGB", (40, 24)), Image.Exif()
    image.paste("white", (4, 2, 14, 8))
    exif[0x0112] = orientation
    return image, exif


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_turns_the_size_and_the_pixels_as_pillow_does(suffix, orientation, tmp_path):
    (image, exif), path = marked(orientation), tmp_path / f"turned.{suffix}"
    image.save(path, exif=exif)
    image.getexif()[0x0112] = orientation
    expected = ImageOps.exif_transpose(image)
    assert read_header(path)[:2] == expected.size and np.abs(decode(path) - np.asarray(expected, float)).mean() < 4
    assert ("exif_rotation" in read_header(path).irregularities) == (orientation > 1)


@pytest.mark.parametrize("orientation", range(5, 9))
def test_boxes_on_the_stored_pixels_turn_with_the_image(orientation, tmp_path):
    image, exif = marked(orientation)
    image.save(tmp_path / "a.png", exif=exif)
    write(tmp_path / "a.xml", voc_xml([("drone", 5, 3, 14, 8, 0)], image.size))
    (frame,) = read_dataset(tmp_path, Choices(boxes_in="declared")).frames
    assert frame.boxes.tolist() == [list(cv2.boundingRect(decode_frame(frame)[..., 0].copy()))]


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_grey_deep_and_transparent_images_show_the_same_picture(suffix, tmp_path):
    grey = np.asarray(scene(0).convert("L"))
    deep = grey.astype(np.uint16) * 257
    kinds = {"a": grey, "b": deep, "c": np.dstack([deep] * 3), "d": np.dstack([grey] * 3 + [np.full_like(grey, 255)])}
    for name, pixels in kinds.items():
        write(tmp_path / f"set/{name}.txt", "")
        cv2.imwrite(str(tmp_path / f"set/{name}.{suffix}"), pixels)
    dataset = audit(tmp_path / "set").dataset
    assert dataset.irregularities.counts == {"grey": 2, "16_bit": 2, "alpha": 1}
    assert all(np.array_equal(decode_frame(frame), np.dstack([grey] * 3)) for frame in dataset.frames)


def test_every_unreadable_label_and_image_is_named_in_one_message_before_training(tmp_path):
    root = write_dataset(tmp_path / "set", "dut", LABELS | {"train": LABELS["train"] * 20})
    labels = sorted(root.glob("train/xml/*"))
    for path in labels:
        write(path, "<annotation>")
    write(root / "train/img/000001.jpg", "")
    write(root / "val/img/000061.jpg", "not a picture")
    scene(0).save(root / "test/img/000062.jpg")
    write(root / "test/img/000062.jpg", (root / "test/img/000062.jpg").read_bytes()[:1200])
    message = bench("run", "--suite", "quick", "--data", root, cwd=tmp_path, status=2).stderr
    assert all(name in message for name in ("000001.jpg", "000061.jpg", "000062.jpg", *(p.name for p in labels)))
    assert "63 problems" in message and not (tmp_path / "results").exists()


@pytest.mark.parametrize("layout", ["dut", "coco", "yolo"])
@pytest.mark.parametrize(
    ("classes", "names", "counts"),
    [(["Drone"], ("Drone",), [2, 0, 1, 1]), ({"flyer": ["bird", "drone"]}, ("flyer",), [3, 0, 2, 1])],
)
def test_classes_are_selected_and_merged(layout, classes, names, counts, tmp_path):
    dataset = read_dataset(write_dataset(tmp_path / "set", layout, LABELS), Choices(classes=classes))
    test = dataset.splits["test"]
    assert dataset.classes == names and len(test) == 3 and not any(frame.labels.any() for frame in dataset.frames)
    assert [test.targets, len(test.frames[1].boxes), len(test.frames[0].boxes), len(test.frames[2].boxes)] == counts
    assert ap_of(truth_as_results(dataset, "test"), dataset, "test", tmp_path) == pytest.approx(100)


@pytest.mark.parametrize(
    ("classes", "message"),
    [(["drones"], "Did you mean 'drone'"), ({"a": "bird", "b": "bird"}, "two classes"), (["bird", "Bird"], "its own")],
)
def test_a_wrong_selection_is_refused(classes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_dataset(write_dataset(tmp_path, "dut", LABELS), Choices(classes=classes))
