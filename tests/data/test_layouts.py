"""The same labels, in the folders that downloads, exports and people put them in."""

import json
import os
import shutil
import sys

import pytest
from support import LABELS, LAYOUTS, assert_reads_as_written, audit, bench, scene, write, write_dataset, write_yolo

from bench.data.read import read_dataset
from bench.errors import InputError

SPLITS = list(LABELS)


def move(root, moves):
    """Each folder's files into another, or a file to another name. `{}` stands for each split."""
    for old, new in dict.fromkeys((old.format(s), new.format(s)) for old, new in moves.items() for s in SPLITS):
        files = [path for path in (root / old).iterdir() if path.is_file()] if (root / old).is_dir() else []
        for source, target in [(path, root / new / path.name) for path in files] or [(root / old, root / new)]:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
    return root


def sizes(root):
    return {name: len(split) for name, split in read_dataset(root).splits.items()}


@pytest.mark.parametrize(
    ("layout", "moves"),
    [
        ("tib", {"{}.txt": "ImageSets/Main/{}.txt"}),
        ("tib", {"JPEGImages": "jpegimages", "Annotations": "ANNOTATIONS", "val.txt": "Valid.TXT"}),
        ("tib", {"JPEGImages": ".", "Annotations": "."}),
        ("dut", {"{}/img": "{}", "{}/xml": "{}"}),
        ("dut", {"{}/img": "{0}/{0}/img", "{}/xml": "{0}/{0}/xml"}),
        ("dut", {"{}/img": "uav_{0}/{0}/img", "{}/xml": "uav_{0}/{0}/xml"}),
        ("dut", {"{}/img": "images/{}", "{}/xml": "Annotations"}),
        ("dut", {"{}/img": "{}_images", "{}/xml": "{}_labels"}),
        ("yolo", {"{}/images": "images/{}", "{}/labels": "labels/{}"}),
        ("yolo", {"{}/images": "images/{}2017/day 1", "{}/labels": "labels/{}2017/day 1"}),
        ("yolo", {"val/images": "valid/images", "val/labels": "valid/labels", "data.yaml": "my drones.yml"}),
        ("coco", {"annotations/{}.json": "annotations/instances_{}2017.json"}),
        ("coco", {"annotations/{}.json": "{}/_annotations.coco.json", "images": "all pictures"}),
        ("coco", {"annotations/val.json": "drones_val_v2.json"}),
    ],
)
def test_rearranged_folders(layout, moves, tmp_path):
    assert_reads_as_written(move(write_dataset(tmp_path, layout, LABELS), moves))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("wrapper", ["VOCdevkit/VOC2007", "drone_test", "uav images (1)"])
def test_an_unpacked_archive_has_its_dataset_further_down(layout, wrapper, tmp_path):
    write_dataset(tmp_path / wrapper, layout, LABELS)
    write_dataset(tmp_path / "__MACOSX" / wrapper, layout, LABELS)
    write(tmp_path / "README.txt", "Drones.")
    assert_reads_as_written(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_names_that_are_not_valid_text_as_old_archives_unpack_them(tmp_path):
    name = os.fsdecode(b"dr\xf4ne")
    root = write_yolo(tmp_path / name, {f"{name}{n}_jpg.rf.{n}.jpg": scene(n) for n in range(5)})
    assert "dr?ne: YOLO labels" in bench("data", root, cwd=tmp_path).stdout


def test_several_datasets_are_not_mixed(tmp_path):
    for name in ("first", "second"):
        write_dataset(tmp_path / name, "tib", LABELS)
    with pytest.raises(InputError, match=r"several datasets \(first, second\)"):
        read_dataset(tmp_path)


def test_drawings_and_backups_beside_the_images_are_no_part_of_the_dataset(tmp_path):
    root = write_dataset(tmp_path, "dut", LABELS)
    shutil.copytree(root / "train/img", root / "train/with boxes")
    shutil.copytree(root / "test", root / "test_old")
    (root / "train/loop").symlink_to(root)
    assert assert_reads_as_written(root).irregularities.counts == {"unused_file": 6}


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ({}, {"all": 7}),
        ({"test": "5 6 7"}, {"all": 4, "test": 3}),
        ({"train": "1 2", "test": "5"}, {"train": 2, "test": 1}),
        ({"trainval": "1 2 3 4", "test": "5"}, {"train": 4, "test": 1}),
        ({"trainval": "1 2 3 4", "val": "4"}, {"train": 3, "val": 1}),
        ({"trainval": "1 2 3 4", "train": "1", "val": "4"}, {"train": 1, "val": 1}),
    ],
)
def test_any_set_of_lists(lists, expected, tmp_path):
    for path in list(write_dataset(tmp_path, "tib", LABELS).glob("*.txt")):
        path.unlink()
    for name, ids in lists.items():
        write(tmp_path / f"ImageSets/Main/{name}.txt", ids.replace(" ", "\n"))
    assert sizes(tmp_path) == expected


def test_data_yaml_may_name_lists_several_folders_and_another_machines_paths(tmp_path):
    root = move(write_dataset(tmp_path, "yolo", LABELS), {"{}/images": "images/{}", "{}/labels": "labels/{}"})
    move(root, {"images/train": "images/day", "labels/train": "labels/day"})
    move(root, {"images/day/000003.jpg": "images/night/000003.jpg", "labels/day/000003.txt": "labels/night/000003.txt"})
    write(root / "held.txt", "/home/me/set/images/val/000004.jpg\n")
    splits = "train: [images/day, images/night]\nval: ./held.txt\nTest: C:\\me\\set\\images\\test\n"
    write(root / "data.yaml", splits + "names: {0: bird, 1: drone}")
    assert_reads_as_written(root)


def test_yolo_without_data_yaml(tmp_path):
    (write_dataset(tmp_path, "yolo", LABELS) / "data.yaml").unlink()
    assert read_dataset(tmp_path).classes == ("0", "1")
    write(tmp_path / "train/labels/classes.txt", "bird\r\ndrone\r\n")
    assert assert_reads_as_written(tmp_path).irregularities.counts == {}


def test_class_names_that_yaml_could_take_for_values_stay_text(tmp_path):
    write(write_dataset(tmp_path, "yolo", LABELS) / "data.yaml", "test: null\nnames: [no, 010]")
    assert read_dataset(tmp_path).classes == ("no", "010")


def test_a_missing_coco_image_is_named_where_it_belongs(tmp_path):
    (write_dataset(tmp_path / "set", "coco", LABELS) / "images/000002.jpg").unlink()
    with pytest.raises(InputError, match=r"set/images/000002\.jpg: cannot be read"):
        audit(tmp_path / "set")


def test_a_test_split_may_come_without_labels_but_no_other(tmp_path):
    shutil.rmtree(write_dataset(tmp_path, "yolo", LABELS) / "test/labels")
    assert sizes(tmp_path) == {"train": 3, "val": 1}
    shutil.rmtree(tmp_path / "val/labels")
    with pytest.raises(InputError, match="val/images: no image has a label file"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("prefix", ["C:\\\\me\\\\export\\\\", "/home/me/images/", "../images/", "./"])
def test_coco_file_names_may_be_the_exporters_paths(prefix, tmp_path):
    for path in (write_dataset(tmp_path, "coco", LABELS) / "annotations").iterdir():
        write(path, path.read_text().replace('"file_name": "', f'"file_name": "{prefix}'))
    assert_reads_as_written(tmp_path)


def test_coco_names_that_restart_in_each_split_stay_in_their_own(tmp_path):
    root = write_dataset(tmp_path, "coco", LABELS)
    for split in SPLITS:
        content = json.loads((root / f"annotations/{split}.json").read_text())
        for number, image in enumerate(content["images"]):
            move(root, {f"images/{image['file_name']}": f"images/{split}/{number}.jpg"})
            image["file_name"] = f"{number}.jpg"
        write(root / f"annotations/{split}.json", json.dumps(content))
    assert [frame.path.parent.name for frame in assert_reads_as_written(root).frames[2:5]] == SPLITS
    shutil.rmtree(root / "images/test")
    assert not any(frame.path.exists() for frame in read_dataset(root).splits["test"].frames)


def test_one_coco_file_for_the_whole_dataset(tmp_path):
    root = move(write_dataset(tmp_path, "coco", {"train": LABELS["train"]}), {"annotations/train.json": "result.json"})
    write(root / "predictions.json", '[{"image_id": 1}]')
    assert sizes(root) == {"all": 3}
    shutil.copy(root / "result.json", root / "result v2.json")
    with pytest.raises(InputError, match="could each hold the labels"):
        read_dataset(root)
