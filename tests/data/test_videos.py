"""Drone-vs-Bird's layout: videos, and a line of labels for each frame."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import scene, write, write_video

from bench.data import video
from bench.data.drone_vs_bird import evenly
from bench.data.images import decode_frame
from bench.data.read import read_dataset
from bench.errors import InputError
from bench.suite.choices import Choices


def write_clip(root, name, frames=20, labelled=None):
    """A white square that moves 6 px a frame."""
    pictures = [Image.new("RGB", (160, 96), "navy") for _ in range(frames)]
    for index, picture in enumerate(pictures):
        picture.paste("white", (6 * index, 40, 6 * index + 12, 52))
    write_video(root / "train_videos" / name, pictures)
    lines = (f"{index} 1 {6 * index} 40 12 12 drone\n" for index in range(labelled or frames))
    write(root / "annotations" / f"{name.rpartition('.')[0]}.txt", "".join(lines))


def read(root, frames=9):
    return read_dataset(root, Choices(video_frames=frames), root.with_name("work"))


@pytest.fixture
def clips(tmp_path):
    for name in ("a.mp4", "b [é].AVI", "c.mpg"):
        write_clip(tmp_path / "set", name)
    return tmp_path / "set"


def test_sampled_frames_have_their_own_boxes_in_every_container(clips):
    before, dataset = sorted(clips.rglob("*")), read(clips)
    assert dataset.footage == (3, 60, 60) and sorted(clips.rglob("*")) == before
    assert [(frame.group, frame.boxes[0, 0] / 6) for frame in dataset.frames] == list(
        itertools.product(["a", "b [é]", "c"], [3, 10, 16])
    )
    for frame in dataset.frames:
        rows, columns = np.nonzero(decode_frame(frame)[..., 0] > 128)
        np.testing.assert_allclose([columns.mean(), rows.mean()], frame.boxes[0, :2] + 5.5, atol=1)


def test_a_phones_rotation_is_applied_as_opencv_applies_it(tmp_path):
    write_video(tmp_path / "set/a.mp4", [scene(0)] * 2, rotation=90)
    write(tmp_path / "set/a.txt", "0 0\n1 0")
    shown = cv2.VideoCapture(str(tmp_path / "set/a.mp4")).read()[1][..., ::-1]
    assert shown.shape == (320, 192, 3)
    assert np.abs(decode_frame(read(tmp_path / "set").frames[0]) - shown.astype(float)).mean() < 3


def test_a_video_is_decoded_again_only_for_new_frames_or_new_content(clips, monkeypatch):
    read(clips)
    decoded, decode = [], video._decode
    monkeypatch.setattr(video, "_decode", lambda path, frames: decoded.append(path.name) or decode(path, frames))
    assert len(read(clips).frames) == 9 and not decoded
    write_clip(clips, "a.mp4", frames=19)
    write_clip(clips, "d.mp4", frames=1)
    assert len(read(clips, frames=5000).frames) == 60 and len(decoded) == 4


def test_every_video_that_disagrees_with_its_labels_or_is_damaged_is_named(clips):
    write_clip(clips, "short.mp4", frames=10, labelled=12)
    write_clip(clips, "long.mp4", frames=12, labelled=10)
    write(clips / "train_videos/a.mp4", (clips / "train_videos/a.mp4").read_bytes()[:900])
    for _ in ("decoded", "from the cache"):
        with pytest.raises(InputError, match=r"(?s)a.mp4: cannot be.*long.mp4: has 12 .* 10.*short.mp4: has 10 .* 12"):
            read(clips, frames=1)


def test_a_playlist_under_a_videos_name_opens_nothing(clips):
    write(clips / "train_videos/a.mp4", "ffconcat version 1.0\nfile c.mpg\n")
    with pytest.raises(InputError, match=r"a\.mp4: cannot be decoded"):
        read(clips)


@pytest.mark.parametrize(
    ("lines", "message"),
    [("0 0\n2 0", "no line for frame 1"), ("0 0\n0 0", "too many"), ("0 0\n1 2 1 1 5 5 drone", "line 2: a line is")],
)
def test_labels_need_one_whole_line_for_each_frame(clips, lines, message):
    write(clips / "annotations/a.txt", lines)
    with pytest.raises(InputError, match=f"a.txt: .*{message}"):
        read(clips)


def test_unmatched_files_are_counted_and_lists_and_groups_name_videos(clips):
    (clips / "annotations/c.txt").rename(clips / "annotations/other.txt")
    write(clips / "train.txt", "a.mp4")
    write(clips / "test.txt", "B [É]")
    write(clips / "groups.csv", "id,group\na,hill\nb [é].avi,lake")
    dataset = read(clips)
    assert {name: split.frames[0].group for name, split in dataset.splits.items()} == {"train": "hill", "test": "lake"}
    assert dataset.irregularities.counts == {"no_image": 1, "unused_file": 1}


@given(st.lists(st.integers(0, 300), min_size=1, max_size=8), st.integers(1, 500))
def test_sampling_gives_the_count_asked_for_at_even_steps(lengths, count):
    shares, starts = evenly(lengths, count), np.cumsum([0, *lengths])
    assert all(0 <= index < length for share, length in zip(shares, lengths, strict=True) for index in share)
    positions = [start + index for share, start in zip(shares, starts, strict=False) for index in share]
    steps = set(np.diff(positions))
    assert len(positions) == min(count, sum(lengths)) and (not steps or 0 < min(steps) >= max(steps) - 1)
