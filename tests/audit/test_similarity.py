"""What is a near-duplicate, and what is not."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from support import audit, scene, write_yolo

from bench.audit import similarity
from bench.audit.findings import findings
from bench.audit.looks import LOOK, UNIT
from bench.audit.scenes import SAME_VIEW, find_scenes

SIZE = (640, 360)


def audited(root, training, held_out):
    images = {f"train/t{n}.jpg": image for n, image in enumerate(training)}
    return audit(write_yolo(root, images | {f"val/v{n}.jpg": image for n, image in enumerate(held_out)}))


CHANGES = {
    "another shot": lambda seed: scene(seed, SIZE, shot=1),
    "smaller": lambda seed: scene(seed, SIZE).resize((256, 256)),
    "mirrored": lambda seed: ImageOps.mirror(scene(seed, SIZE)),
    "darker": lambda seed: ImageEnhance.Brightness(scene(seed, SIZE)).enhance(0.6),
    "grey": lambda seed: scene(seed, SIZE).convert("L"),
    "shaken": lambda seed: scene(seed, SIZE).crop((5, 2, *SIZE)),
    "letterboxed": lambda seed: ImageOps.pad(scene(seed, SIZE), (640, 640)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_found_and_other_scenes_are_not(change, tmp_path):
    result = audited(tmp_path / "set", [scene(n, SIZE) for n in range(4)], map(CHANGES[change], range(2, 6)))
    found = [
        n.is_near_duplicate and n.other.path.stem
        for n in result.neighbours
        if n.split == "val" and n.other_split == "train"
    ]
    tests = {frame.path.stem for frame in result.dataset.splits["test"].frames}
    assert found == [name not in tests and name for name in ("t2", "t3")] + [False, False]
    assert result.near_duplicates == 2


def sky(seed, vignette=0.0, drone=0, caption=False, bars=False, ground=False):
    random, (y, x) = np.random.default_rng(seed), np.mgrid[-1:1:360j, -1:1:640j]
    light = random.uniform(120, 200) + random.uniform(10, 50) * y + random.uniform(-20, 20) * x
    light = np.where(ground & (y > 0.5), 60, light) / (1 + vignette * (x**2 + 0.3 * y**2)) ** 2
    image = Image.fromarray((light + random.normal(0, 2, x.shape)).clip(0, 255).astype(np.uint8)).convert("RGB")
    ImageDraw.Draw(image).ellipse((320 - drone, 180 - drone // 3, 320 + drone, 180 + drone // 3), "black")
    ImageDraw.Draw(image).text((15, 10), f"2026-01-02 12:33:{seed:02}" * caption, "white", font_size=20)
    return ImageOps.pad(image, (640, 640)) if bars else image


@pytest.mark.parametrize(
    "shared", [{}, {"vignette": 0.5}, {"drone": 30}, {"caption": True}, {"bars": True}, {"ground": True}], ids=str
)
def test_unrelated_blank_skies_are_no_leak_whatever_they_share(shared, tmp_path):
    result = audited(tmp_path / "set", *([sky(first + n, **shared) for n in range(8)] for first in (0, 8)))
    kinds = [finding.kind for finding in findings(result)]
    assert "leakage" not in kinds and "blank" in kinds


def test_the_same_file_is_a_leak_however_blank(tmp_path):
    result = audited(tmp_path / "set", [sky(0)], [sky(1), sky(0)])
    assert [found.similarity == 1 for found in result.neighbours] == [False, True]
    assert {"leakage", "duplicates"} <= {finding.kind for finding in findings(result)}


def test_black_frames_are_copies_but_no_leak(tmp_path):
    kinds = {finding.kind for finding in findings(audited(tmp_path / "set", *[[Image.new("RGB", SIZE)]] * 2))}
    assert "duplicates" in kinds and "leakage" not in kinds


def test_tiles_give_what_the_whole_matrix_would(monkeypatch):
    from scipy.sparse.csgraph import connected_components

    random, looks = np.random.default_rng(0), np.zeros(60, LOOK)
    views = random.normal(0, UNIT / 36, (12, *LOOK["detail"].shape))
    looks["detail"] = 0.86 * views[random.integers(12, size=60)] + random.normal(
        0, 0.54 * UNIT / 36, looks["detail"].shape
    )
    looks["detail"][::3] = looks["detail"][::3, :, ::-1]
    looks["digest"] = [random.bytes(32) for _ in looks]
    details = looks["detail"].astype(np.int64)
    whole = np.maximum(*(np.einsum("aij,bij->ab", d, details) for d in (details, details[:, :, ::-1]))) / UNIT**2
    monkeypatch.setattr(similarity, "ROWS", 7)
    monkeypatch.setattr(similarity, "COLUMNS", 11)
    matches = similarity.nearest(looks[:20], looks[20:])
    assert matches["index"].tolist() == whole[:20, 20:].argmax(1).tolist()
    np.testing.assert_allclose(matches["similarity"], whole[:20, 20:].max(1), atol=1e-6)
    count, expected = connected_components(whole >= SAME_VIEW)
    found = find_scenes(looks, *[[None] * 60] * 3).whole
    assert 12 < count < 50 and np.array_equal(found[:, None] == found, expected[:, None] == expected)
