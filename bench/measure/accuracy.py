"""The one scorer. Figures are on 0-100, and None where the split has nothing to define them."""

from dataclasses import dataclass

import hotcoco
import numpy as np

from bench.data.dataset import Split
from bench.data.detections import Detections
from bench.measure.matching import Floats, Truth, admitted, coco_rankings, f1, overlaps, precision_recall, ranked
from bench.measure.ultralytics_rules import paper_scores
from bench.measure.visdrone_rules import toolkit_scores
from bench.store.records import Metrics

SCORER_VERSION = 1


@dataclass(frozen=True)
class CocoCurves:
    """COCO's arrays at one cap. Cells with no target hold -1."""

    precision: Floats  # (10 IoU thresholds, 101 recalls, classes, 4 sizes: all, small, medium, large)
    recall: Floats  # (10, classes, 4)

    @property
    def ap(self) -> float | None:
        return _mean(self.precision[..., 0])

    @property
    def ap50(self) -> float | None:
        return _mean(self.precision[0, ..., 0])

    @property
    def precision50(self) -> list[float | None]:
        """The precision-recall curve at IoU 0.5."""
        return [_mean(row) for row in self.precision[0, ..., 0]]


def _mean(cells: Floats) -> float | None:
    return 100 * float(cells[cells > -1].mean()) if (cells > -1).any() else None


def coco_curves(split: Split, classes: int, detections: Detections, cap: int) -> CocoCurves:
    truth, detections = Truth.of(split), admitted(split, detections, cap)
    reference = hotcoco.COCO.from_arrays(
        images=[{"id": i + 1, "width": f.width, "height": f.height} for i, f in enumerate(split.frames)],
        categories=[{"id": label + 1, "name": str(label)} for label in range(classes)],
        image_ids=truth.frames + 1,
        category_ids=truth.labels + 1,
        boxes=truth.boxes,
        area=truth.areas,
        iscrowd=truth.ignored,
    )
    rows = np.column_stack([detections.frames + 1, detections.boxes, detections.scores, detections.labels + 1])
    evaluation = hotcoco.COCOeval(reference, reference.load_res(rows), "bbox")
    evaluation.params.max_dets = [cap]
    evaluation.evaluate()
    evaluation.accumulate()
    arrays = evaluation.eval
    assert arrays is not None
    return CocoCurves(np.asarray(arrays["precision"])[..., 0], np.asarray(arrays["recall"])[..., 0])


def best_threshold(split: Split, detections: Detections, cap: int) -> float:
    """The score with the best F1 at IoU 0.5, as a mean over classes; 0 where nothing is ever found."""
    truth, detections = Truth.of(split), ranked(admitted(split, detections, cap), cap)
    rankings = coco_rankings(truth, detections, overlaps(truth, detections))
    candidates = np.unique(np.concatenate([[], *(ranking.scores[ranking.hits] for ranking in rankings)]))
    if not len(candidates):
        return 0.0
    return float(candidates[f1(*precision_recall(rankings, candidates)).mean(0).argmax()])


def score(
    split: Split, classes: int, detections: Detections, cap: int, threshold: float | None = None
) -> tuple[Metrics, CocoCurves]:
    """Precision and recall need a `threshold`, which must come from another split."""
    curves = coco_curves(split, classes, detections, cap)
    figures = {"ap": curves.ap, "ap50": curves.ap50, "ap75": _mean(curves.precision[5, ..., 0])}
    figures["ar"] = _mean(curves.recall[..., 0])
    for index, size in enumerate(("small", "medium", "large"), start=1):
        figures[f"ap_{size}"] = _mean(curves.precision[..., index])
    if split.targets:
        truth, detections = Truth.of(split), ranked(admitted(split, detections, cap), cap)
        pairs = overlaps(truth, detections)
        for name, value in paper_scores(truth, detections, pairs)._asdict().items():
            figures[f"{name}_ultralytics"] = 100 * value
        if split.is_visdrone:
            ap, ap50 = toolkit_scores(truth, detections, pairs)
            figures |= {"ap_visdrone": 100 * ap, "ap50_visdrone": 100 * ap50}
        if threshold is not None:
            precision, recall = precision_recall(coco_rankings(truth, detections, pairs), np.array([threshold]))
            figures |= {"precision": _mean(precision), "recall": _mean(recall)}
    return Metrics(**figures), curves
