"""`bench data` and `bench init`."""

import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support import LABELS, bench, scene, write, write_dataset, write_yolo

import bench as api
from bench.suite.expand import load_suite

HOSTILE = ["<script>a&b</script>", "=1+1 #: $x^2$\nno", "no"]


@pytest.fixture
def leaky(tmp_path):
    images = {"train/a.jpg": scene(0), "train/b.jpg": scene(1), "val/=c.jpg": scene(1, shot=1), "test/d.jpg": scene(2)}
    write(tmp_path / "my [set] é/data.yaml", json.dumps({"names": HOSTILE}))
    return write_yolo(tmp_path / "my [set] é", images, "0 0.5 0.5 0.125 0.125\n1 0.25 0.25 0.125 0.125")


def snapshot(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def test_an_audit_needs_no_torch_shows_each_nearest_image_and_leaves_the_dataset_alone(leaky, tmp_path):
    before, program = snapshot(leaky), "import sys; sys.modules['torch'] = None; from bench.cli.app import main; main()"
    command = [sys.executable, "-c", program, "data", leaky, "--json", "--size", "320"]
    summary = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert [(f["count"], f["files"]) for f in summary["findings"] if f["kind"] == "leakage"] == [(1, ["val/=c.jpg"])]
    assert [(s["images"], s["boxes"], s["groups"]) for s in summary["splits"].values()] == [(2, 4, 2), *[(1, 2, 1)] * 2]
    assert (summary["box_sizes"]["median"], summary["resized_box_sizes"]["median"]) == (
        pytest.approx(960**0.5, 1e-4),
        40,
    )
    folder = tmp_path / "reports/audits" / leaky.name
    rows = list(csv.DictReader((folder / "nearest.csv").read_text().splitlines()))
    assert [(row["image"], float(row["similarity"]) > 0.8) for row in rows[:2]] == [
        ("val/=c.jpg", True),
        ("test/d.jpg", False),
    ]
    assert rows[0]["nearest_image"] == "train/b.jpg" and snapshot(leaky) == before
    page = (folder / "index.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;a&amp;b" in page and str(tmp_path) not in page
    for name in ("samples", "closest", "nearest", "sizes"):
        assert f'src="{name}.png"' in page and np.asarray(Image.open(folder / f"{name}.png")).std() > 10
    assert (folder / ".gitignore").read_text().endswith("\n*\n")


def test_the_page_is_drawn_again_only_when_it_would_differ_or_a_file_is_gone(leaky, tmp_path):
    picture = tmp_path / "reports/audits" / leaky.name / "samples.png"

    def drawn():
        api.audit_data(leaky, out=tmp_path)
        return picture.stat().st_mtime_ns

    first = drawn()
    assert drawn() == first
    write(leaky / "test/d.txt", "0 0.5 0.5 0.125 0.125\n1 0.75 0.25 0.125 0.125")
    assert (second := drawn()) != first
    picture.unlink()
    assert drawn() != second


def test_a_replaced_image_is_seen_though_its_size_and_time_are_kept(tmp_path):
    root = write_yolo(tmp_path / "set", {"train/a.bmp": scene(0), "test/b.bmp": scene(1)})
    before = (root / "test/b.bmp").stat()
    assert api.audit_data(root, out=tmp_path).nearest[0].similarity < 0.8
    scene(0, shot=1).save(root / "test/b.bmp")
    os.utime(root / "test/b.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (root / "test/b.bmp").stat().st_size == before.st_size
    assert api.audit_data(root, out=tmp_path).nearest[0].similarity > 0.8


@pytest.mark.parametrize("command", [("data", "."), ("init", "."), ("run", "--suite", "quick", "--data", ".")])
def test_nothing_is_written_into_the_dataset_even_from_inside_it(command, leaky):
    before = snapshot(leaky)
    assert "Give --out a folder outside it" in bench(*command, cwd=leaky, status=2).stderr
    assert snapshot(leaky) == before


def test_the_starter_suite_plans_as_it_is_and_with_its_comments_switched_on(leaky, tmp_path):
    assert "my-set-é.yaml" in bench("init", leaky, cwd=tmp_path).stdout
    path = tmp_path / "my-set-é.yaml"
    assert len(json.loads(bench("run", "--suite", path, "--plan", "--json", "--out", tmp_path).stdout)["runs"]) == 6
    text = path.read_text().replace("# classes:", "classes:")
    head, _, ablation = text.partition("# ablation:")
    write(path, head.replace("# - {", "- {") + "ablation:" + ablation.replace("\n# ", "\n"))
    suite = load_suite(path)
    assert list(suite.datasets[None].classes) == HOSTILE and [len(table.rows) for table in suite.tables] == [3, 8]
    edited = path.read_bytes()
    assert "already there" in bench("init", leaky, cwd=tmp_path, status=2).stderr and path.read_bytes() == edited


def test_a_starter_suite_keeps_the_choices_and_never_takes_a_built_in_name(tmp_path):
    root = write_dataset(tmp_path / "data/tib", "tib", LABELS)
    bench("init", root, "--out", tmp_path / "project", "--read", "classes={uav: [bird, drone]}")
    data = load_suite(tmp_path / "project/my-tib.yaml").datasets[None]
    assert (data.path, data.classes) == (str(root), {"uav": ["bird", "drone"]})


@pytest.mark.parametrize(
    ("option", "message"),
    [("clases=a", "Did you mean 'classes'"), ("video_frames=0", "greater than 0"), ("classes=[a", "not valid YAML")],
)
def test_bad_choices_are_refused(option, message, leaky, tmp_path):
    assert message in bench("data", leaky, "--read", option, cwd=tmp_path, status=2).stderr
