"""VisDrone's ignored regions and scoring."""

import json

import numpy as np
import pytest
from PIL import Image
from support import bench, write

from bench.data.read import read_dataset
from bench.execute.score_file import score_file

SIZE = (400, 300)


def write_case(folder, images):
    """`images` are (label rows, detections as left, top, width, height, score, category). Returns the results file."""
    root, results = folder / "set/VisDrone2019-DET-test-dev", []
    for number, (rows, found) in enumerate(images):
        write(root / f"annotations/{number}.txt", "".join(",".join(map(str, [*row, 0, 0])) + "\n" for row in rows))
        (root / "images").mkdir(exist_ok=True)
        Image.new("RGB", SIZE).save(root / f"images/{number}.jpg")
        results += [{"image_id": number, "bbox": box, "score": score, "category_id": c} for *box, score, c in found]
    return write(folder / "results.json", json.dumps(results))


def scores(folder, images):
    path = write_case(folder, images)
    return score_file(path, read_dataset(folder / "set"), "test")


CAR, HIT = (300, 200, 30, 20, 1, 4), (300, 200, 30, 20, 0.5, 4)
REGIONS = [(100, 100, 30, 100, 0, 0), (170, 100, 30, 100, 0, 0), (100, 100, 30, 100, 0, 0)]


@pytest.mark.parametrize(
    ("box", "dropped"),
    [((105, 110, 10, 10), True), ((100, 100, 100, 50), True), ((100, 100, 68, 50), False), ((110, 100, 40, 9), True)],
    ids=["inside", "30% in each of two", "44% in one that is written twice", "exactly half"],
)
def test_what_is_half_in_the_union_of_regions_is_dropped(box, dropped, tmp_path):
    expected = pytest.approx(100 if dropped else 50, abs=0.6)
    assert scores(tmp_path, [([*REGIONS, CAR], [HIT, (*box, 0.9, 4)])])["ap50"] == expected
    assert scores(tmp_path, [([*REGIONS, CAR, (*box, 1, 4)], [HIT])])["ap50"] == expected


def test_others_are_no_class_and_a_score_of_0_is_ignored(tmp_path):
    figures = scores(
        tmp_path, [([CAR, (10, 10, 20, 20, 1, 11), (50, 50, 20, 20, 0, 4)], [HIT, (50, 50, 20, 20, 1, 4)])]
    )
    assert (figures["targets"], figures["ap"]) == (1, pytest.approx(100))


@pytest.mark.parametrize(("others", "recall"), [(499, 100), (500, 0)])
def test_the_cap_is_500_over_all_classes(others, recall, tmp_path):
    path = write_case(tmp_path, [([CAR], [HIT, *((5, 5, 9, 9, 0.9, 1 + n % 4) for n in range(others))])])
    assert (
        json.loads(bench("score", "--data", tmp_path / "set", "--predictions", path, "--json").stdout)["ar"] == recall
    )


def crowded(seed):
    """Twelve images of many classes, regions at the edges, and over 500 detections in some."""
    random, images = np.random.RandomState(seed), []  # whose stream is frozen

    def boxes(count, largest):
        return np.c_[
            random.randint(0, 380, count), random.randint(0, 280, count), random.randint(4, largest, (count, 2))
        ]

    for _ in range(12):
        true, categories = boxes(40, 50), random.choice([1, 1, 1, 1, 2, 4, 4, 4, 9, 11, random.randint(1, 11)], 40)
        rows = np.c_[true, (random.rand(40) > 0.1) & (categories < 11), categories].tolist()
        rows += [[*region, 0, 0] for region in boxes(random.randint(4), 150).tolist()]
        near = np.c_[
            (np.tile(true, (2, 1)) + random.normal(0, 1.5, (80, 4))).clip(1),
            random.rand(80),
            np.tile(categories.clip(0, 10), 2),
        ]
        count = random.choice([20, 600])
        found = np.r_[near, np.c_[boxes(count, 60), random.rand(count) ** 2, random.randint(1, 11, count)]]
        images.append((rows, [(*row[:5], int(row[5])) for row in found[np.argsort(-found[:, 4])].tolist()]))
    return images


# From the AP code of VisDrone2018-DET-toolkit (calcAccuracy.m at d615c90, dropObjectsInIgr.m at 3753c77), in Octave.
TOOLKIT = {
    0: (13.0749024348, 25.7357745895),
    1: (23.7841931689, 42.9881803124),
    2: (17.5573761047, 32.4242462618),
}


@pytest.mark.parametrize("seed", TOOLKIT)
def test_ap_equals_the_official_toolkits(seed, tmp_path):
    figures = scores(tmp_path, crowded(seed))
    assert (figures["ap_visdrone"], figures["ap50_visdrone"]) == pytest.approx(TOOLKIT[seed], abs=1e-8)
