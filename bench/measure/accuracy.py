"""The one scorer. Figures are on 0-100, and None where the split has nothing to define them."""

from dataclasses import dataclass
from functools import cached_property

import hotcoco
import numpy as np

from bench.data.dataset import Split
from bench.data.detections import Detections
from bench.measure.left_out import blocks_of, left_out
from bench.measure.matching import (
    Floats,
    Overlaps,
    Ranking,
    Truth,
    admitted,
    coco_rankings,
    f1,
    last_possible_hit,
    overlaps,
    precision_recall,
    ranked,
)
from bench.measure.operating import Outcome, outcome, recall_at
from bench.measure.ultralytics_rules import paper_rankings, paper_scores
from bench.measure.visdrone_rules import toolkit_scores
from bench.store.scores import ALARM_RATES, NAMED_RATES, SIZES, Breakdown, ByClass, LeftOut, Metrics

SCORER_VERSION = 2
# COCO's ranges of area share their ends. Ours do not, so that their counts add up.
AREAS = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)} | {
    name: (low**2, float(np.nextafter(high**2, 0))) for name, (low, high) in SIZES.items()
}


def _mean(cells: Floats) -> float | None:
    return 100 * float(cells[cells > -1].mean()) if (cells > -1).any() else None


@dataclass(frozen=True)
class Scoring:
    """The figures of one split's detections, each worked out when it is first asked for."""

    split: Split
    classes: int
    submitted: Detections
    cap: int

    @cached_property
    def truth(self) -> Truth:
        return Truth.of(self.split)

    @cached_property
    def detections(self) -> Detections:
        """Those that are scored, best first."""
        return ranked(admitted(self.split, self.submitted, self.cap), self.cap)

    @cached_property
    def _pairs(self) -> Overlaps:
        return overlaps(self.truth, self.detections)

    @cached_property
    def rankings(self) -> list[Ranking]:
        """At IoU 0.5."""
        return coco_rankings(self.truth, self.detections, self._pairs)

    @cached_property
    def _coco(self) -> tuple[Floats, Floats]:
        """Precision (10 IoU thresholds, 101 recalls, classes, AREAS) and recall (10, classes, AREAS), or -1."""
        truth, frames = self.truth, self.split.frames
        reference = hotcoco.COCO.from_arrays(
            images=[{"id": i + 1, "width": f.width, "height": f.height} for i, f in enumerate(frames)],
            categories=[{"id": label + 1, "name": str(label)} for label in range(self.classes)],
            image_ids=truth.frames + 1,
            category_ids=truth.labels + 1,
            boxes=truth.boxes,
            area=truth.areas,
            iscrowd=truth.ignored,
        )
        # What ranks after the last detection that could be a hit changes neither AP nor recall.
        found = self.detections[np.arange(last_possible_hit(truth, self._pairs) + 1)]
        rows = np.column_stack([found.frames + 1, found.boxes, found.scores, found.labels + 1])
        evaluation = hotcoco.COCOeval(reference, reference.load_res(rows), "bbox")
        evaluation.params.max_dets = [self.cap]
        evaluation.params.area_rng = [list(bounds) for bounds in AREAS.values()]
        evaluation.params.area_rng_lbl = list(AREAS)
        evaluation.evaluate()
        evaluation.accumulate()
        arrays = evaluation.eval
        assert arrays is not None
        return np.asarray(arrays["precision"])[..., 0], np.asarray(arrays["recall"])[..., 0]

    def _precision(self, area: str = "all") -> Floats:
        return self._coco[0][..., list(AREAS).index(area)]

    @property
    def ap(self) -> float | None:
        return _mean(self._precision())

    @property
    def ap50(self) -> float | None:
        return _mean(self._precision()[0])

    @property
    def precision_at_recall(self) -> list[float | None]:
        """The precision-recall curve at IoU 0.5."""
        return [_mean(row) for row in self._precision()[0]]

    @property
    def best_threshold(self) -> float:
        """The score with the best F1 at IoU 0.5, as a mean over classes; 0 where nothing is ever found."""
        candidates = np.unique(np.concatenate([[], *(ranking.scores[ranking.hits] for ranking in self.rankings)]))
        if not len(candidates):
            return 0.0
        return float(candidates[f1(*precision_recall(self.rankings, candidates)).mean(0).argmax()])

    def outcome(self, threshold: float) -> Outcome:
        return outcome(self.truth, self.detections, threshold)

    def _recall_at(self, rates: Floats) -> list[float]:
        # A class with no target has no ranking, but its detections are false alarms all the same.
        absent = ~np.isin(self.detections.labels, [ranking.label for ranking in self.rankings])
        absent[self._pairs.detection] = False
        stray, none = self.detections.scores[absent], np.zeros(0, dtype=np.int64)
        rankings = [*self.rankings, Ranking(-1, stray, np.zeros(len(stray), dtype=bool), none, none)]
        return recall_at(rankings, len(self.split), rates).tolist()

    def metrics(self, threshold: float | None = None) -> Metrics:
        """Precision and recall need a `threshold`, which must come from another split."""
        figures = {"ap": self.ap, "ap50": self.ap50, "ap75": _mean(self._precision()[5])}
        figures["ar"] = _mean(self._coco[1][..., 0])
        figures |= {f"ap_{area}": _mean(self._precision(area)) for area in AREAS if area != "all"}
        figures |= {f"ap50_{area}": _mean(self._precision(area)[0]) for area in SIZES}
        if not self.rankings:
            return Metrics(**figures)
        for name, value in paper_scores(paper_rankings(self.truth, self.detections, self._pairs))._asdict().items():
            figures[f"{name}_ultralytics"] = 100 * value
        figures |= zip(NAMED_RATES, self._recall_at(np.array(list(NAMED_RATES.values()))), strict=True)
        if self.split.is_visdrone:
            ap, ap50 = toolkit_scores(self.truth, self.detections, self._pairs)
            figures |= {"ap_visdrone": 100 * ap, "ap50_visdrone": 100 * ap50}
        if threshold is not None:
            precision, recall = precision_recall(self.rankings, np.array([threshold]))
            figures |= {"precision": _mean(precision), "recall": _mean(recall)}
        return Metrics(**figures)

    def breakdown(self, threshold: float | None = None) -> Breakdown:
        areas, precision = self.truth.areas[~self.truth.ignored], self._precision()

        def by_class(cells: Floats) -> list[float | None]:
            return [mean and round(mean, 6) for mean in map(_mean, np.moveaxis(cells, -1, 0))]

        return Breakdown(
            frames=len(self.split),
            targets_by_size={
                name: int(((low <= areas) & (areas <= high)).sum()) for name, (low, high) in AREAS.items()
            },
            classes=ByClass(
                targets=np.bincount(self.truth.labels[~self.truth.ignored], minlength=self.classes).tolist(),
                ap=by_class(precision),
                ap50=by_class(precision[0]),
            ),
            recall_at_alarms=self._recall_at(np.array(ALARM_RATES)) if self.rankings else [],
            errors=None if threshold is None else self.outcome(threshold).errors,
        )

    def left_out(self) -> LeftOut:
        return left_out(self.truth, self.detections, self._pairs, blocks_of(self.split))
