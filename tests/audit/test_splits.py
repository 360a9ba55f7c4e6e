"""Splits that are made: by scene, the same everywhere, and never in place of given ones."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import audit, scene, write, write_yolo

from bench.audit.splits import deal
from bench.errors import InputError

SCENES, SHOTS = 14, 3


def footage(name):
    """`name` is formatted with the scene, the shot, and a number that shuffles them."""
    return {
        name.format(scene=s, shot=n, mixed=(s * SHOTS + n) * 11 % (SCENES * SHOTS)): scene(s, shot=n)
        for s in range(SCENES)
        for n in range(SHOTS)
    }


def members(result):
    return {name: [frame.path.name for frame in split.frames] for name, split in result.dataset.splits.items()}


def test_unsplit_frames_are_split_by_estimated_scene(tmp_path):
    result = audit(write_yolo(tmp_path / "set", footage("{mixed:03}.jpg")))
    scene_of = {name: index // SHOTS for index, name in enumerate(footage("{mixed:03}.jpg"))}
    scenes = [{scene_of[name] for name in names} for names in members(result).values()]
    assert list(map(len, scenes)) == [10, 2, 2] and len(set.union(*scenes)) == SCENES
    assert (result.partition.made, result.partition.made_by, result.near_duplicates) == (("val", "test"), "scene", 0)
    assert len({frame.group for frame in result.dataset.frames}) == SCENES


def test_the_split_follows_the_seed_alone_and_its_lists_can_be_given(tmp_path):
    root = write_yolo(tmp_path / "set", footage("{mixed:03}.jpg"))
    result, moved = audit(root), shutil.copytree(root, tmp_path / "elsewhere")
    write(moved / "000.txt", "0 0.4 0.4 0.2 0.2")
    assert members(audit(moved)) == members(result) != members(audit(root, split={"seed": 1}))
    assert len(members(audit(root, split={"test": 0.5}))["test"]) == 21
    for name, text in result.partition.lists.items():
        write(moved / f"{name}.txt", text)
    again = audit(moved, split={"seed": 1})
    assert members(again) == members(result) and not again.partition.made


@pytest.mark.parametrize(("kept", "made"), [("test", "val"), ("val", "test")])
def test_a_given_split_is_kept_and_the_other_comes_out_of_train(kept, made, tmp_path):
    images = footage("train/{scene}-{shot}.jpg") | {f"{kept}/own.jpg": scene(50)}
    result = audit(write_yolo(tmp_path / "set", images))
    assert members(result)[kept] == ["own.jpg"] and result.partition.made == (made,) and len(members(result)[made]) == 6


def test_a_pan_is_one_scene_though_no_two_frames_are_near_duplicates(tmp_path):
    images = {
        f"{6 * s + n:03}.jpg": scene(s, (640, 180)).crop((40 * n, 0, 40 * n + 320, 180))
        for s in range(5)
        for n in range(6)
    }
    result = audit(write_yolo(tmp_path / "set", images))
    groups = [frame.group for frame in sorted(result.dataset.frames, key=lambda frame: frame.path.name)]
    assert [len(set(groups[start : start + 6])) for start in range(0, 30, 6)] == [1] * 5 and len(set(groups)) == 5


@pytest.mark.parametrize("name", ["clip{0}_jpg.rf.{1:032x}.jpg", "clip{0}_mp4-{1}_jpg.rf.{1:032x}.jpg"])
def test_roboflows_copies_and_frames_stay_together_however_unlike(name, tmp_path):
    result = audit(write_yolo(tmp_path / "set", {name.format(n % 7, n): scene(n) for n in range(21)}))
    sources = [{name.partition("_")[0] for name in names} for names in members(result).values()]
    assert list(map(len, sources)) == [5, 1, 1]


@pytest.mark.parametrize(
    ("name", "videos", "groups"), [("v{}_{}.jpg", 12, 12), ("images/v{}/{}.jpg", 12, 12), ("v{}_{}.jpg", 3, 24)]
)
def test_names_that_tell_of_many_videos_keep_them_whole(name, videos, groups, tmp_path):
    result = audit(write_yolo(tmp_path / "set", {name.format(n % videos, n): scene(n) for n in range(24)}))
    assert sum(len({frame.group for frame in split.frames}) for split in result.dataset.splits.values()) == groups


def grouped(root, images, group_of):
    write(root / "groups.csv", "id,group\n" + "".join(f"{name},{group_of(name)}\n" for name in images))
    return audit(write_yolo(root, images))


def test_stated_groups_are_kept_whole_and_joined_where_they_show_one_view(tmp_path):
    result = grouped(tmp_path / "a", footage("{scene}-{shot}.jpg"), lambda name: int(name.partition("-")[0]) // 2)
    assert not result.partition.shared_groups and [len(names) for names in members(result).values()] == [30, 6, 6]
    assert not grouped(tmp_path / "b", footage("{scene}-{shot}.jpg"), str).near_duplicates


def test_one_view_is_split_only_by_stated_groups_and_then_leaks(tmp_path):
    images = {f"{n}.jpg": scene(0, shot=n) for n in range(12)}
    with pytest.raises(InputError, match=r"no val or test split, and none can be made: .* fewer than 3 different"):
        audit(write_yolo(tmp_path / "set", images)).require(["train", "val"])
    result = grouped(tmp_path / "set", images, lambda name: int(name[:-4]) // 2)
    assert (result.partition.made_by, result.near_duplicates) == ("scene as stated", 4)


def test_blank_footage_is_cut_into_runs_and_not_into_frames(tmp_path):
    images = {f"{n}.png": Image.new("RGB", (64, 64), (n, 150, 220)) for n in range(60)}
    result = audit(write_yolo(tmp_path / "set", images))
    runs = [{int(name[:-4]) // 6 for name in names} for names in members(result).values()]
    assert result.partition.made_by == "run of consecutive frames" and sum(map(len, runs)) == 10


@given(st.lists(st.tuples(st.integers(1, 200), st.booleans()), min_size=1, max_size=30), st.integers(0, 5))
def test_scenes_stay_whole_every_split_has_a_target_and_order_does_not_matter(described, seed):
    scenes = np.repeat(np.arange(len(described)), [size for size, _ in described])
    targets, names = np.array([has for _, has in described])[scenes], list(map(str, range(len(scenes))))
    wanted = dict.fromkeys(["val", "test"], 0.15 * len(scenes))
    homes = deal(scenes, names, targets, wanted, seed)
    assert (homes is None) == (sum(has for _, has in described) < 3)
    if homes:
        assert len(set(zip(scenes, homes, strict=True))) == len(described)
        assert set(np.array(homes)[targets]) == {"train", "val", "test"}
        assert deal(scenes.max() - scenes[::-1], names[::-1], targets[::-1], wanted, seed) == homes[::-1]
