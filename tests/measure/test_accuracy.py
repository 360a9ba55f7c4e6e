from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import detections, frame

from bench.data.dataset import Split
from bench.measure.accuracy import Scoring
from bench.store.scores import ALARM_RATES

CLASSES = 3


def generated_case(seed):
    """Crowds, empty images, several classes, and boxes and scores on a coarse grid, so that both tie."""
    random = np.random.default_rng(seed)
    frames, rows = [], [[0, 0, 0, 8, 8, 0.5, 0]]
    for index in range(8):
        count = random.choice([0, 1, 3, 8]) if index else 2
        boxes = np.c_[random.integers(0, 6, (count, 2)) * 8, random.choice([8, 16, 32, 48, 96, 128], (count, 2))]
        labels = random.integers(CLASSES, size=count)
        frames.append(frame(boxes, labels, (random.random(count) < 0.2) & (index > 0)))
        for box, label in zip(boxes, labels, strict=True):
            for _ in range(random.integers(4)):
                rows.append([index, *(box + random.integers(-1, 2, 4) * 2), random.integers(1, 9) / 8, label])
        for _ in range(random.choice([0, 3, 25])):
            rows.append([index, *random.uniform(1, 100, 4), random.integers(1, 9) / 8, random.integers(CLASSES)])
    return Split(tuple(frames)), detections(random.permutation(rows))


def pycocotools(split, found, cap, areas=None):
    truth = COCO()
    annotations = [
        {"image_id": index, "category_id": label, "bbox": box.tolist(), "area": area, "iscrowd": int(crowd)}
        for index, f in enumerate(split.frames)
        for box, label, area, crowd in zip(f.boxes, f.labels, f.areas, f.ignored, strict=True)
    ]
    truth.dataset = {
        "images": [{"id": index} for index in range(len(split))],
        "categories": [{"id": label} for label in range(CLASSES)],
        "annotations": [annotation | {"id": number} for number, annotation in enumerate(annotations, start=1)],
    }
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(np.c_[found.frames, found.boxes, found.scores, found.labels]), "bbox")
    evaluation.params.maxDets = [cap]
    evaluation.params.areaRng = areas or evaluation.params.areaRng
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


@given(st.integers(0, 2**32), st.sampled_from([2, 5, 300]))
def test_ap_equals_pycocotools(seed, cap):
    split, found = generated_case(seed)
    metrics = Scoring(split, CLASSES, found, cap).metrics()
    precision = pycocotools(split, found, cap).eval["precision"][..., 0]
    expected = {"ap": precision[..., 0], "ap50": precision[0, ..., 0], "ap75": precision[5, ..., 0]}
    expected |= {"ap_small": precision[..., 1], "ap_medium": precision[..., 2], "ap_large": precision[..., 3]}
    for name, cells in expected.items():
        defined = cells[cells > -1]
        assert getattr(metrics, name) == (pytest.approx(100 * defined.mean(), abs=1e-9) if defined.size else None)


@given(st.integers(0, 2**32), st.sampled_from([2, 300]))
def test_precision_and_recall_follow_pycocotools_matches(seed, cap):
    split, found = generated_case(seed)
    counts = np.zeros((CLASSES, 3))
    for image in filter(None, pycocotools(split, found, cap).evalImgs):
        if image["aRng"] == [0, 1e10]:
            kept = (np.array(image["dtScores"]) >= 0.5) & ~image["dtIgnore"][0].astype(bool)
            counts[image["category_id"]] += (
                (image["dtMatches"][0][kept] > 0).sum(),
                kept.sum(),
                sum(image["gtIgnore"] == 0),
            )
    hits, claimed, targets = counts[counts[:, 2] > 0].T
    metrics = Scoring(split, CLASSES, found, cap).metrics(threshold=0.5)
    assert metrics.precision == pytest.approx(100 * np.mean(hits / claimed.clip(1)))
    assert metrics.recall == pytest.approx(100 * np.mean(hits / targets))


def test_no_detections_score_zero_and_no_targets_is_undefined():
    metrics = Scoring(Split((frame([0, 0, 10, 10]),)), 1, detections([]), 300).metrics(threshold=0.5)
    assert (metrics.ap, metrics.ap50, metrics.recall, metrics.ap50_ultralytics, metrics.ap_large) == (0, 0, 0, 0, None)
    metrics = Scoring(Split((frame([]),)), 1, detections([0, 0, 0, 5, 5, 0.9, 0]), 300).metrics(threshold=0.5)
    assert set(metrics.model_dump().values()) == {None}


def ranking(hits, targets):
    """One frame whose detections, best first, hit or miss as listed."""
    split = Split((frame([[20 * n, 0, 10, 10] for n in range(targets)]),))
    places = np.cumsum(hits) - 1
    return split, detections(
        [[0, 20 * places[i], 0 if hit else 99, 10, 10, 0.9 - i / 10, 0] for i, hit in enumerate(hits)]
    )


@pytest.mark.parametrize(
    ("hits", "targets", "ultralytics", "coco"),
    [([1, 1], 2, 99.5, 100), ([1], 2, 75, 50.5), ([1, 0, 1, 0], 3, 63.92, 55.45), ([1] * 7 + [0], 10, 83.06, 69.31)],
)
def test_both_definitions_of_ap_on_known_rankings(hits, targets, ultralytics, coco):
    split, found = ranking(hits, targets)
    metrics = Scoring(split, 1, found, 300).metrics()
    assert (metrics.ap50_ultralytics, metrics.ap50) == pytest.approx((ultralytics, coco), abs=0.006)


def test_the_threshold_is_the_score_with_the_best_f1():
    split, found = ranking([1, 0, 1, 0, 0, 0, 0, 1], 3)
    assert Scoring(split, 1, found, 300).best_threshold == pytest.approx(0.7)


@given(st.integers(0, 2**32))
def test_ap_by_size_and_by_class_equals_pycocotools(seed):
    split, found = generated_case(seed)
    scoring, sizes = Scoring(split, CLASSES, found, 300), ("under_8", "8_to_16", "16_to_32", "over_32")
    areas = [[0, 1e10], *([low**2, high**2 - 1e-9] for low, high in ((0, 8), (8, 16), (16, 32), (32, 1e5)))]
    precision = pycocotools(split, found, 300, areas).eval["precision"][..., 0]

    def mean(cells):
        return pytest.approx(100 * cells[cells > -1].mean(), abs=1e-6) if (cells > -1).any() else None

    metrics, breakdown = scoring.metrics().model_dump(), scoring.breakdown()
    for index, size in enumerate(sizes, start=1):
        assert (metrics[f"ap_{size}"], metrics[f"ap50_{size}"]) == (
            mean(precision[..., index]),
            mean(precision[0, ..., index]),
        )
    assert breakdown.classes.ap == [mean(precision[:, :, label, 0]) for label in range(CLASSES)]
    assert sum(breakdown.targets_by_size[size] for size in sizes) == sum(breakdown.classes.targets) == split.targets


@given(st.integers(0, 2**32), st.sampled_from([2, 300]))
def test_leaving_a_scene_out_equals_scoring_the_rest(seed, cap):
    split, found = generated_case(seed)
    groups = np.array([0, 1, 1, 2, 0, 3, 3, 3])
    split = Split(tuple(replace(f, group=str(group)) for f, group in zip(split.frames, groups, strict=True)))
    left_out, rests = Scoring(split, CLASSES, found, cap).left_out(), []
    for group in range(4):
        kept, rest = groups != group, found[groups[found.frames] != group]
        frames = Split(tuple(f for f, keep in zip(split.frames, kept, strict=True) if keep))
        rests.append(Scoring(frames, CLASSES, replace(rest, frames=kept.cumsum()[rest.frames] - 1), cap).metrics())
    assert left_out.frames == [2, 2, 1, 3]
    for name in ("ap50", "ap", "ap_small", "ap50_ultralytics", "ap_ultralytics"):
        expected = [getattr(metrics, name) for metrics in rests]
        assert left_out.figures.get(name) == (None if None in expected else pytest.approx(expected, abs=1e-7))


def test_thousands_of_scenes_are_dealt_into_blocks():
    split = Split(tuple(replace(frame([0, 0, 9, 9]), group=str(n)) for n in range(3000)))
    assert Scoring(split, 1, detections([0, 0, 0, 9, 9, 1, 0]), 300).left_out().frames == [15] * 200


def test_each_error_has_one_kind():
    boxes = [[0, 0, 10, 10], [50, 0, 10, 10], [100, 0, 10, 10], [150, 0, 10, 10], [200, 0, 50, 50]]
    split = Split((frame(boxes, [0, 0, 1, 0, 0], [False] * 4 + [True]),))
    rows = [(0, 0.9), (1, 0.8), (56, 0.8), (100, 0.8), (300, 0.7), (310, 0.5), (210, 0.7), (150, 0.4)]
    scoring = Scoring(split, 2, detections([[0, x, 0, 10, 10, score, 0] for x, score in rows]), 300)
    expected = {"found": 1, "missed": 3, "background": 2, "duplicate": 1, "misplaced": 1, "wrong_class": 1}
    assert scoring.breakdown(0.5).errors.model_dump() == expected


@given(st.integers(0, 2**32))
def test_recall_at_a_rate_of_false_alarms_is_the_best_of_any_threshold(seed):
    split, found = generated_case(seed)
    scoring = Scoring(split, CLASSES, found, 300)
    outcomes = [scoring.outcome(threshold) for threshold in np.arange(1, 10) / 8]
    for rate, recall in zip(ALARM_RATES, scoring.breakdown().recall_at_alarms, strict=True):
        best = max(each.errors.found for each in outcomes if each.false_alarms.sum() <= rate * len(split))
        assert recall == pytest.approx(100 * best / split.targets)
