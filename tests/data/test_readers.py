import json
import shutil
import sys

import numpy as np
import psutil
import pytest
from PIL import Image
from support import LABELS, LAYOUTS, assert_reads_as_written, audit, bench, voc_xml, write, write_dataset

from bench.data.cache import ImageCache
from bench.data.dataset import Split
from bench.data.generate import generate
from bench.data.read import read_dataset
from bench.errors import InputError


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_boxes(layout, tmp_path):
    assert_reads_as_written(write_dataset(tmp_path, layout, LABELS))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_counts_and_scores_its_own_truth_100(layout, tmp_path):
    root = write_dataset(tmp_path / "set", layout, LABELS)
    splits = json.loads(bench("data", root, "--json", cwd=tmp_path).stdout)["splits"]
    assert [(split["images"], split["boxes"]) for split in splits.values()] == [(3, 3), (1, 1), (3, 3)]
    first = 3 if layout == "coco" else 0
    results = [
        {"image_id": number, "category_id": first + label, "bbox": box, "score": 0.5}
        for number, boxes in enumerate(LABELS["test"], start=5)
        for label, *box in boxes
    ]
    write(tmp_path / "truth.json", json.dumps(results))
    scores = json.loads(bench("score", "--data", root, "--predictions", "truth.json", "--json", cwd=tmp_path).stdout)
    assert scores["ap"] == pytest.approx(100, abs=1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_as_windows_and_macos_leave_them(layout, tmp_path):
    root = write_dataset(tmp_path / "my [drones] é", layout, LABELS)
    for path in [path for path in root.rglob("*") if path.is_file()]:
        if path.suffix != ".jpg":
            write(path, b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n\r\n"))
        else:
            path.rename(path.with_suffix(".JPG"))
        write(path.with_name(f"._{path.name}"), b"\0\5\26\7")
    assert_reads_as_written(root)


@pytest.mark.parametrize(
    ("layout", "name", "content", "message"),
    [
        ("dut", "val/xml/000004.xml", "<annotation><object>", "000004.xml: is not valid VOC XML"),
        ("dut", "val/xml/000004.xml", voc_xml([("drone", "nan", 1, 5, 5, 0)], (160, 96)), "not four finite"),
        ("dut", "val/xml/000004.xml", voc_xml([("drone", "1,5", 1, 5, 5, 0)], (160, 96)), "<xmin> is '1,5'"),
        ("dut", "val/xml/000004.xml", voc_xml([("drone", 1, 1, 5, 5, "maybe")], (160, 96)), "must be 0 or 1"),
        ("dut", "val/img/000004.png", "another", "differ too little"),
        ("dut", "val/img/000004.jpg", "not a picture", "000004.jpg: cannot be read as an image"),
        ("tib", "val.txt", "000004\n000001\n", "also in the train list"),
        ("tib", "val.txt", "000044\n", "no such image"),
        ("tib", "val.txt", "000004".encode("utf-16"), "Save it as UTF-8"),
        ("yolo", "val/labels/000004.txt", "2 0.5 0.5 0.1 0.1", "line 1: class 2"),
        ("yolo", "val/labels/000004.txt", "\n1 100 50 9 7", "line 2: .* look like pixels"),
        ("yolo", "val/labels/000004.txt", "1 0.5 0.5 0.1 0.1 0.98", "a row is"),
        ("yolo", "data.yaml", "nc: 2", "`names` must list"),
        ("yolo", "data.yaml", "names: [a, b]\nval: train/images", "in both the train and the val split"),
        ("tib", "groups.csv", "id,group\n" + "".join(f"{n},#N/A\n" for n in range(1, 8)), "no group"),
        ("coco", "annotations/val.json", '{"images": []}', "annotations: is missing"),
        ("coco", "groups.csv", "id,scene_group\n1,a\n", "no group"),
    ],
)
def test_bad_files_are_refused_by_name(layout, name, content, message, tmp_path):
    write(write_dataset(tmp_path, layout, LABELS) / name, content)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path)


def test_every_damaged_image_is_named_at_once(scenes, tmp_path):
    root = shutil.copytree(scenes.root, tmp_path / "copy")
    for name in ("train-00002.jpg", "train-00009.jpg"):
        write(root / "train" / name, (root / "train" / name).read_bytes()[:1500])
    cache = ImageCache(tmp_path / "cache", read_dataset(root).splits["train"], None)
    with pytest.raises(InputError, match=r"(?s)train-00002.*train-00009"):
        cache.build()
    assert not cache.path.exists()


def test_the_cache_holds_the_decoded_images(scenes, tmp_path):
    cache = ImageCache(tmp_path, scenes.splits["train"], None)
    cache.build()
    for index, frame in enumerate(cache.split.frames):
        assert np.abs(cache[index].astype(int) - np.asarray(Image.open(frame.path))).mean() < 0.5


@pytest.mark.skipif(sys.platform != "linux", reason="resident memory is counted otherwise")
def test_reading_the_whole_cache_does_not_keep_it_in_memory(scenes, tmp_path):
    cache = ImageCache(tmp_path, Split(scenes.splits["train"].frames * 25), 400)  # 192 MB
    cache.build()
    before = psutil.Process().memory_info().rss
    assert all(cache[index].max() > 0 for index in range(len(cache.split)))
    assert psutil.Process().memory_info().rss - before < 48e6


def test_class_names_match_between_coco_files_despite_spaces_and_case(tmp_path):
    path = write_dataset(tmp_path, "coco", LABELS) / "annotations/train.json"
    write(path, path.read_text().replace('"bird"', '" Bird "'))
    assert_reads_as_written(tmp_path)


def test_a_polygon_row_is_its_bounding_box(tmp_path):
    write(write_dataset(tmp_path, "yolo", LABELS) / "val/labels/000004.txt", "1 0.25 0.5 0.5 0.25 0.75 0.75\n")
    assert read_dataset(tmp_path).splits["val"].frames[0].boxes.tolist() == [[40, 24, 80, 48]]


def test_roboflows_parent_category_is_no_class(tmp_path):
    categories = [{"id": 0, "name": "things"}, {"id": 1, "name": "drone", "supercategory": "things"}]
    images = [{"id": 0, "file_name": "a.jpg", "width": 9, "height": 9}]
    annotations = [{"image_id": 0, "category_id": 1, "bbox": [1, 1, 2, 2]}]
    content = {"images": images, "annotations": annotations, "categories": categories}
    write(tmp_path / "valid/_annotations.coco.json", json.dumps(content))
    dataset = read_dataset(tmp_path)
    assert (dataset.classes, dataset.categories, list(dataset.splits)) == (("drone",), {"val": {1: 0}}, ["val"])


@pytest.mark.parametrize("header", ["id,scene_group", "Scenes\n\nID;Scene Group", "id\tgroup"])
def test_groups_as_spreadsheets_save_them(header, tmp_path):
    separator = next(mark for mark in ",;\t" if mark in header)
    rows = "".join(f"{number}{separator}{group}\r\n" for number, group in enumerate("aabcdda", start=1))
    write(write_dataset(tmp_path, "tib", LABELS) / "groups.csv", f"\ufeff{header}\r\n{rows}{separator}\r\n")
    assert [frame.group for frame in read_dataset(tmp_path).splits["test"].frames] == ["d", "d", "a"]
    assert list(audit(tmp_path).partition.shared_groups) == ["a"]


def test_generated_scenes_are_seeded_small_and_marked(scenes, tmp_path):
    for seed in (0, 1):
        generate(tmp_path / str(seed), {"train": 200, "val": 4}, (160, 96), seed)
    same, other = (read_dataset(tmp_path / str(seed)) for seed in (0, 1))
    assert scenes.splits["val"].images_digest == same.splits["val"].images_digest != other.splits["val"].images_digest
    frames = same.splits["train"].frames
    assert np.median(np.concatenate([frame.boxes[:, 2:].max(1) for frame in frames if len(frame.boxes)])) <= 16
    assert same.generated and any(not len(frame.boxes) for frame in frames)
    assert not audit(same.root).partition.shared_groups and not audit(same.root).near_duplicates
