"""Input past a limit is refused by name, before the work that it would take."""

import os
import struct
import zlib

import pytest
from support import LABELS, write, write_dataset

from bench.data.predictions import read_predictions
from bench.data.read import read_dataset
from bench.errors import LimitError


def png_header(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"") + chunk(b"IEND", b"")


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)) + "names: *a40"


@pytest.mark.parametrize(
    ("layout", "name", "content", "message"),
    [
        ("yolo", "val/images/000004.jpg", png_header(13_000, 12_000), "150,000,000 pixels"),
        ("yolo", "val/images/000004.jpg", png_header(60_000, 60_000), "150,000,000 pixels"),
        ("dut", "val/xml/000004.xml", "<a>" * 100_000 + "</a>" * 100_000, "64 levels of nesting"),
        ("coco", "annotations/val.json", "[" * 200_000, "nested too deeply"),
        ("yolo", "data.yaml", "names: " + "[" * 500 + "]" * 500, "64 levels of nesting"),
        ("yolo", "data.yaml", ALIASES, "1,000,000 values"),
        ("yolo", "data.yaml", "names: &a [*a]", "1,000,000 values"),
        ("yolo", "a/" * 65 + "file", "", "64 levels of folders"),
    ],
    ids=range(8),
)
def test_too_large_or_too_deep(layout, name, content, message, tmp_path):
    write(write_dataset(tmp_path, layout, LABELS) / name, content)
    with pytest.raises(LimitError, match=message):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        ("dut", "val/img/000004.jpg"),
        ("dut", "val/xml/000004.xml"),
        ("tib", "val.txt"),
        ("coco", "annotations/val.json"),
        ("yolo", "data.yaml"),
        ("yolo", "val/labels/000004.txt"),
    ],
)
def test_a_huge_file_is_not_read(layout, name, tmp_path):
    path = write_dataset(tmp_path, layout, LABELS) / name
    os.truncate(path, 50 * 10**9)  # sparse
    with pytest.raises(LimitError, match=f"{path.name}: is past the limit of .* MB"):
        read_dataset(tmp_path)
    path.unlink()


def test_a_hundred_megapixels_are_within_the_limit(tmp_path):
    write(write_dataset(tmp_path, "yolo", LABELS) / "val/images/000004.jpg", png_header(12_288, 8192))
    assert read_dataset(tmp_path).splits["val"].frames[0].width == 12_288


def test_deeply_nested_predictions(scenes, tmp_path):
    with pytest.raises(LimitError, match="nested too deeply"):
        read_predictions(write(tmp_path / "deep.json", '[{"other": ' + "[" * 5_000_000), scenes, "test")
