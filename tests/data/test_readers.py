import json
import shutil

import numpy as np
import pytest
from PIL import Image
from support import LABELS, SHARED_DATA, voc_xml, write, write_dataset

from bench.data.cache import ImageCache
from bench.data.generate import generate
from bench.data.images import decode
from bench.data.labels import image_size
from bench.data.read import read_dataset
from bench.errors import InputError

LAYOUTS = ["tib", "dut", "coco", "yolo"]
needs_real_data = pytest.mark.skipif(not SHARED_DATA.exists(), reason="the real samples are not beside the checkout")


def assert_reads_as_written(root):
    dataset = read_dataset(root)
    assert [name.lower() for name in dataset.classes] == ["bird", "drone"]
    for split, images in LABELS.items():
        for frame, boxes in zip(dataset.splits[split].frames, images, strict=True):
            assert (frame.width, frame.height) == (160, 96)
            np.testing.assert_allclose(np.c_[frame.labels, frame.boxes], np.reshape(boxes, (-1, 5)), atol=1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_boxes(layout, tmp_path):
    assert_reads_as_written(write_dataset(tmp_path, layout, LABELS))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_as_windows_and_macos_leave_them(layout, tmp_path):
    root = write_dataset(tmp_path / "my [drones] é", layout, LABELS)
    for path in [path for path in root.rglob("*") if path.is_file()]:
        if path.suffix != ".jpg":
            write(path, b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n\r\n"))
        elif layout != "coco":
            path.rename(path.with_suffix(".JPG"))
        write(path.with_name(f"._{path.name}"), b"\0\5\26\7")
    assert_reads_as_written(root)


def test_irregular_labels_follow_their_rules_and_are_counted(tmp_path):
    root = write_dataset(tmp_path, "dut", LABELS)
    objects = [("DRONE", 151, 1, 161, 10, 0), ("drone", 5, 9, 20, 9, 0), ("drone", 400, 9, 160, 96, 0)]
    objects += [("drone", 201, 1, 210, 10, 0), ("bird", 1, 1, 4, 4, 1)]
    write(root / "train/xml/000001.xml", voc_xml(objects, (160, 96)))
    (root / "train/xml/000002.xml").rename(root / "train/xml/orphan.xml")
    dataset = read_dataset(root)
    first = dataset.splits["train"].frames[0]
    assert first.boxes.tolist() == [[150, 0, 11, 10], [0, 0, 4, 4]]
    assert (first.labels.tolist(), first.ignored.tolist(), len(dataset.splits["train"])) == ([1, 0], [False, True], 3)
    assert sorted(dataset.irregularities.values()) == [1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("layout", "name", "content", "message"),
    [
        ("dut", "val/xml/000004.xml", "<annotation><object>", "000004.xml: is not valid VOC XML"),
        ("dut", "val/xml/000004.xml", voc_xml([("drone", "nan", 1, 5, 5, 0)], (160, 96)), "not four finite"),
        ("dut", "val/xml/000004.xml", voc_xml([], (320, 192)), r"but the image is \(160, 96\)"),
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


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_exif_rotation_turns_the_size_and_the_pixels_alike(suffix, tmp_path):
    image, exif = Image.new("RGB", (40, 20)), Image.Exif()
    image.paste("white", (0, 0, 8, 8))
    exif[0x0112] = 6
    image.save(tmp_path / f"turned.{suffix}", exif=exif)
    pixels = decode(tmp_path / f"turned.{suffix}")
    assert image_size(tmp_path / f"turned.{suffix}") == pixels.shape[1::-1] == (20, 40)
    assert pixels[2, -2, 0] > 200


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
    assert (dataset.classes, dataset.category_ids, list(dataset.splits)) == (("drone",), (1,), ["val"])


@pytest.mark.parametrize("header", ["id,scene_group", "Scenes\n\nID;Scene Group", "id\tgroup"])
def test_groups_as_spreadsheets_save_them(header, tmp_path):
    separator = next(mark for mark in ",;\t" if mark in header)
    rows = "".join(f"{number}{separator}{group}\r\n" for number, group in enumerate("aabcdda", start=1))
    write(write_dataset(tmp_path, "tib", LABELS) / "groups.csv", f"\ufeff{header}\r\n{rows}{separator}\r\n")
    dataset = read_dataset(tmp_path)
    assert [frame.group for frame in dataset.splits["test"].frames] == ["d", "d", "a"]
    assert dataset.shared_groups == 1


def test_generated_scenes_are_seeded_small_and_marked(scenes, tmp_path):
    for seed in (0, 1):
        generate(tmp_path / str(seed), {"train": 200, "val": 4}, (160, 96), seed)
    same, other = (read_dataset(tmp_path / str(seed)) for seed in (0, 1))
    assert scenes.splits["val"].images_digest == same.splits["val"].images_digest != other.splits["val"].images_digest
    frames = same.splits["train"].frames
    assert np.median(np.concatenate([frame.boxes[:, 2:].max(1) for frame in frames if len(frame.boxes)])) <= 16
    assert same.generated and not same.shared_groups and any(not len(frame.boxes) for frame in frames)


@needs_real_data
def test_dut_960_has_its_published_counts():
    dataset = read_dataset(SHARED_DATA / "dut-960")
    assert [(len(s), s.targets) for s in dataset.splits.values()] == [(1833, 1842 - 1), (383, 389), (384, 390)]
    assert (len(set(dataset.splits["test"].group_numbers)), dataset.shared_groups) == (77, 0)


@needs_real_data
@pytest.mark.parametrize(
    ("name", "images"), [("coco-halmstad", 92), ("yolo-polygon-labels", 5), ("yolo-augmented-leak", 3)]
)
def test_real_exports_read(name, images):
    dataset = read_dataset(SHARED_DATA / "formats" / name)
    assert sum(map(len, dataset.splits.values())) == images
    assert all(split.targets and split.images_digest for split in dataset.splits.values())
