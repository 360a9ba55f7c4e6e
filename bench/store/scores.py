"""What scoring one run gives."""

from bench.store.documents import Stored

SIZES = {"under_8": (0, 8), "8_to_16": (8, 16), "16_to_32": (16, 32), "over_32": (32, 100_000)}  # the root of the area
MAX_BLOCKS = 200  # more scenes than this are dealt into so many blocks, which keeps a record small
ALARM_RATES = tuple(10 ** (step / 10) for step in range(-30, 11))  # false alarms a frame
NAMED_RATES = {"recall_at_0_01_alarms": 0.01, "recall_at_0_1_alarms": 0.1, "recall_at_1_alarm": 1.0}


class Metrics(Stored):
    """On 0-100. COCO's rules, under `_ultralytics` those of EFPNet's paper, and under `_visdrone` its toolkit's."""

    ap: float | None
    ap50: float | None
    ap75: float | None
    ap_small: float | None
    ap_medium: float | None
    ap_large: float | None
    ar: float | None
    precision: float | None = None
    recall: float | None = None
    ap_ultralytics: float | None = None
    ap50_ultralytics: float | None = None
    precision_ultralytics: float | None = None
    recall_ultralytics: float | None = None
    ap_under_8: float | None = None
    ap_8_to_16: float | None = None
    ap_16_to_32: float | None = None
    ap_over_32: float | None = None
    ap50_under_8: float | None = None
    ap50_8_to_16: float | None = None
    ap50_16_to_32: float | None = None
    ap50_over_32: float | None = None
    recall_at_0_01_alarms: float | None = None
    recall_at_0_1_alarms: float | None = None
    recall_at_1_alarm: float | None = None
    ap_visdrone: float | None = None
    ap50_visdrone: float | None = None

    @classmethod
    def names(cls, visdrone: bool) -> list[str]:
        return [name for name in cls.model_fields if visdrone or not name.endswith("_visdrone")]


class Errors(Stored):
    """Counts at one threshold. The first two are of targets, and the others of false alarms."""

    found: int
    missed: int
    background: int
    duplicate: int
    misplaced: int
    wrong_class: int


class ByClass(Stored):
    targets: list[int]
    ap: list[float | None]
    ap50: list[float | None]


class Breakdown(Stored):
    frames: int
    targets_by_size: dict[str, int]
    classes: ByClass
    recall_at_alarms: list[float]  # at each of ALARM_RATES
    errors: Errors | None


class LeftOut(Stored):
    """Figures without each scene of the test split in turn."""

    frames: list[int]  # in each scene
    figures: dict[str, list[float]]  # without a metric whose targets are all in one scene


class Submission(Stored):
    """What an imported file held."""

    detections: int
    images: int  # that have any
    lowest_score: float
