"""Properties of the parsers: any spelling reads as the clean one, and anything else is refused and never a crash."""

import contextlib
import csv
import io
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LABELS, voc_xml, write, write_dataset

from bench.data.read import read_dataset
from bench.errors import InputError

NAMES = ("bird", "drone")
boxes = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 99), st.integers(0, 59), st.integers(2, 60), st.integers(2, 36)),
    min_size=1,
    max_size=4,
)
# A separator, and the decimal point that can go with it.
separators = st.sampled_from([(" ", "."), ("\t", "."), ("  ", ","), (",", "."), (", ", "."), (";", ","), ("\t", ",")])


@st.composite
def savers(draw):
    """Lines -> bytes, as some editor would save them."""
    start, end = draw(st.sampled_from(["", "\ufeff", "\n", "\ufeff\r\n"])), draw(st.sampled_from(["", "\n", "\n\n "]))
    between = draw(st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n", "\r\n \r\n"]))
    return lambda lines: (start + between.join(lines) + end).encode()


def lines_of(rows, separator):
    return [separator[0].join(str(value).replace(".", separator[1]) for value in row) for row in rows]


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parsers")
    found = {layout: write_dataset(folder / layout, layout, LABELS) for layout in ("tib", "coco", "yolo")}
    write(found["tib"] / "groups.csv", "id,scene_group\n" + "".join(f"{n},a{n}\n" for n in range(1, 8)))
    found["visdrone"] = folder / "visdrone"
    shutil.copytree(found["tib"] / "JPEGImages", found["visdrone"] / "images")
    for number in range(1, 8):
        write(found["visdrone"] / f"annotations/{number:06}.txt", "10,20,30,40,1,4,0,0\n1,2,3,4,0,0,0,0\n")
    for name in "ab":
        write(folder / f"videos/{name}.txt", "0 1 10 20 30 40 drone\n1 0\n")
    return found | {"videos": folder / "videos"}


def read_with(root, name, content):
    before = (root / name).read_bytes()
    try:
        write(root / name, content)
        return read_dataset(root)
    finally:
        write(root / name, before)


def rows_of(frame):
    return np.c_[frame.labels, frame.boxes]


@given(boxes, separators, savers(), st.booleans())
def test_yolo_rows(roots, boxes, separator, save, as_polygons):
    rows = [
        [
            c,
            *np.divide(
                [x, y, x + w, y, x + w, y + h] if as_polygons else [x + w / 2, y + h / 2, w, h],
                [160, 96] * (2 + as_polygons),
            ),
        ]
        for c, x, y, w, h in boxes
    ]
    dataset = read_with(roots["yolo"], "val/labels/000004.txt", save(lines_of(rows, separator)))
    np.testing.assert_allclose(rows_of(dataset.splits["val"].frames[0]), boxes, atol=1e-9)


@given(boxes, savers(), st.sampled_from([str, str.upper]), st.sampled_from(["{}", " {}.0 ", "\n{}\n"]))
def test_voc_objects(roots, boxes, save, case, number):
    objects = [(NAMES[c], *(number.format(n) for n in (x + 1, y + 1, x + w, y + h)), 0) for c, x, y, w, h in boxes]
    content = save(['<?xml version="1.0"?>', *case(voc_xml(objects, (160, 96))).replace("><", ">\0<").split("\0")])
    dataset = read_with(roots["tib"], "Annotations/000004.xml", content)
    np.testing.assert_array_equal(rows_of(dataset.splits["val"].frames[0]), boxes)


@given(boxes, separators, savers(), st.booleans())
def test_visdrone_rows(roots, boxes, separator, save, trailing):
    lines = lines_of([[*box, 1, c + 1, 0, 0] for c, *box in boxes], separator)
    content = save([line + separator[0] * trailing for line in lines])
    np.testing.assert_array_equal(
        rows_of(read_with(roots["visdrone"], "annotations/000001.txt", content).frames[0]), boxes
    )


@given(st.lists(boxes | st.just([]), min_size=1, max_size=4), separators, savers())
def test_drone_vs_bird_lines(roots, frames, separator, save):
    rows = [[n, len(found), *(v for _, *box in found for v in (*box, "drone"))] for n, found in enumerate(frames)]
    dataset = read_with(roots["videos"], "a.txt", save(lines_of(rows, separator)))
    assert [frame.boxes.tolist() for frame in dataset.frames[:-2]] == [[box for _, *box in found] for found in frames]


spellings = st.sampled_from(
    ["{:06}", "{}", "{:06}.JPG", "JPEGImages/{:06}.jpg", "D:\\set\\{:06}.jpg", '"{:06}"', " {}"]
)


@given(st.lists(st.integers(5, 7), min_size=1), spellings, savers(), st.sampled_from(["", ",", ";"]))
def test_split_lists(roots, ids, spelling, save, trailing):
    dataset = read_with(roots["tib"], "test.txt", save([spelling.format(number) + trailing for number in ids]))
    assert [int(frame.path.stem) for frame in dataset.splits["test"].frames] == sorted(set(ids))


@given(
    st.lists(st.sampled_from(["roof", "Roof ", "a, b", 'say "é"', "x;y", "7"]), min_size=7, max_size=7),
    st.sampled_from(",;\t"),
    spellings,
    savers(),
    st.permutations(range(3)),
)
def test_groups(roots, groups, delimiter, spelling, save, order):
    rows = [("ID", "Scene Group", "notes"), *((spelling.format(n), group, "") for n, group in enumerate(groups, 1))]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([row[column] for column in order] for row in rows)
    dataset = read_with(roots["tib"], "groups.csv", save(text.getvalue().splitlines()))
    assert [frame.group for frame in dataset.frames] == [group.strip().lower() for group in groups]


SPLINTERS = [
    b"",
    b"\0",
    b"\xff",
    b"nan",
    b"1e999",
    b"-1",
    b"9" * 30,
    b"null",
    b"[]",
    b"{}",
    b'"',
    b"&a",
    b"<",
    b",",
    b"\n",
]


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        ("tib", "Annotations/000001.xml"),
        ("tib", "train.txt"),
        ("tib", "groups.csv"),
        ("tib", "JPEGImages/000001.jpg"),
        ("coco", "annotations/train.json"),
        ("yolo", "data.yaml"),
        ("yolo", "train/labels/000001.txt"),
        ("visdrone", "annotations/000001.txt"),
        ("videos", "a.txt"),
    ],
)
@settings(max_examples=150)
@given(st.floats(0, 1), st.integers(0, 6), st.sampled_from(SPLINTERS) | st.binary(max_size=4))
def test_a_damaged_file_gives_sound_boxes_or_a_message(roots, layout, name, place, length, splinter):
    content = (roots[layout] / name).read_bytes()
    start = int(place * len(content))
    with contextlib.suppress(InputError):
        dataset = read_with(roots[layout], name, content[:start] + splinter + content[start + length :])
        for frame in dataset.frames:
            assert np.isfinite(frame.boxes).all() and (frame.boxes[:, 2:] > 0).all()
            assert set(frame.labels) <= set(range(len(dataset.classes)))
