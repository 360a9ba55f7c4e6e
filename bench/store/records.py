"""The records of finished stages: immutable JSON files under `results/<stage>/`."""

import functools
import importlib.metadata
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from bench.errors import InputError
from bench.store.documents import Document, Stored
from bench.store.folder import RunFolder
from bench.store.keys import Identity, Stage, digest
from bench.store.scores import Breakdown, LeftOut, Metrics, Submission

PACKAGES = ("uav-bench", "torch", "torchvision", "mmdet", "mmengine", "numpy", "fvcore", "hotcoco")


class Hardware(Stored):
    device: str  # cpu or cuda
    name: str
    threads: int

    def __str__(self) -> str:
        return f"{self.name}, {self.threads} thread{'s' * (self.threads > 1)}" if self.device == "cpu" else self.name


def fitness(ap50: float, ap: float) -> float:
    """What chooses a checkpoint, and the best of several runs."""
    return 0.1 * ap50 + 0.9 * ap


class Validation(Stored):
    epoch: int
    ap50: float
    ap: float
    seconds: float | None = None  # of training until then: with mining and checkpoints, and without validation

    @property
    def fitness(self) -> float:
        return fitness(self.ap50, self.ap)


class PartCost(Stored):
    params: int
    params_fused: int
    gflops: float


class Cost(Stored):
    """Arithmetic is for one frame, over all its tiles, and of the fused model unless the settings say otherwise."""

    params: int
    params_fused: int
    gmacs: float
    gflops: float
    gflops_thop: float
    tiles: int
    uncounted: list[str]  # operators that are neither counted nor known to be negligible
    params_thop: int | None = None
    operators: dict[str, float] = {}
    parts: dict[str, PartCost] = {}
    unused: dict[str, int] = {}


class Latency(Stored):
    """For one frame, over all its tiles."""

    fps: float
    forward_ms: float
    forward_p95_ms: float
    file_to_boxes_ms: float
    file_to_boxes_p95_ms: float
    repeats: int
    yardstick_ms: float | None = None  # a fixed network's forward pass, timed in the same turns
    fps_low: float | None = None  # the 95% interval, within this timing
    fps_high: float | None = None


class Timed(Latency):
    """As `bench speed` gives it, with its FPS as a multiple of the first line's."""

    runtime: str
    ratio: float
    ratio_low: float
    ratio_high: float


class Record(Document):
    STAGE: ClassVar[Stage]

    key: str
    parent: str | None
    smoke: bool
    settings: dict[str, Any]
    versions: dict[str, str]
    hardware: Hardware


class TrainRecord(Record):
    STAGE = "train"

    images_per_second: float  # over the training steps, with loading and augmentation
    seconds: float  # with validation and checkpoints
    weights_sha256: str
    bit_exact: bool  # whether the same versions, hardware and threads give the same weights again
    steps: int
    warmup_steps: int
    ema_steps: float
    memory_format: str
    best_epoch: int
    losses: list[float]
    validations: list[Validation]
    pretrained: str | None = None  # the backbone's weights, with the tag that timm chose
    started_share: float | None = None  # of its parameters, those that came from another run's weights
    waiting_share: float | None = None  # of the steps' time, what the loop spent waiting for a batch
    replayed: bool = False  # from CUDA graphs
    validation_runtime: str = "eager-fp32"


class InferRecord(Record):
    STAGE = "infer"

    weights_sha256: str
    seconds: float
    detections: dict[str, int]


class ScoreRecord(Record):
    STAGE = "score"

    threshold: float | None  # this and `validation` are None for imported results with none on that split
    metrics: Metrics  # on the test split
    validation: Metrics | None
    precision_at_recall: list[float | None]  # at IoU 0.5, for recall 0, 0.01, ... 1
    breakdown: Breakdown | None = None  # this and the next are None from the scorer's version 1
    left_out: LeftOut | None = None
    imported: Submission | None = None


class CostRecord(Record, Cost):
    STAGE = "cost"


class SpeedRecord(Record, Latency):
    STAGE = "speed"


RECORDS: dict[Stage, type[Record]] = {kind.STAGE: kind for kind in Record.__subclasses__()}


@functools.cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: importlib.metadata.version(name) for name in PACKAGES}


@dataclass(frozen=True)
class Store:
    """An output folder: `results/` to keep, `reports/` rendered from it, and `work_dirs/` for what is large."""

    root: Path

    @classmethod
    def at(cls, out: str | Path) -> Self:
        root = Path(out).expanduser().absolute()
        if not next(path for path in (root, *root.parents) if path.exists()).is_dir():
            raise InputError(f"--out: {out} is not a folder.")
        return cls(root)

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def work(self) -> Path:
        return self.root / "work_dirs"

    def lists(self, key: str) -> Path:
        """The folder of the lists of splits that were made."""
        return self.results / "splits" / key

    def pictures(self, key: str) -> Path:
        """Under `work_dirs`, since they show the data. The folder appears whole or not at all."""
        return self.work / "pictures" / key

    def path(self, stage: Stage, key: str) -> Path:
        return self.results / stage / f"{key}.json"

    def run(self, train_key: str) -> RunFolder:
        return RunFolder(self.work / "runs" / train_key)

    def log(self, name: str) -> Path:
        return self.work / "logs" / f"{name}.log"

    def truth(self, labels: str, images: str) -> Path:
        """A split's labels as COCO JSON, by its two digests."""
        return self.work / "truth" / f"{digest([labels, images])}.json"

    def holds(self, stage: Stage, key: str | None) -> bool:
        return key is not None and self.path(stage, key).exists()

    def has(self, identity: Identity) -> bool:
        return self.holds(identity.stage, identity.key)

    def get[RecordT: Record](self, kind: type[RecordT], key: str | None) -> RecordT | None:
        return kind.read(self.path(kind.STAGE, key)) if key and self.holds(kind.STAGE, key) else None

    def add(self, identity: Identity, hardware: Hardware, **results: Any) -> None:
        """Write a stage's record. One that is already there stays as it is."""
        if not self.has(identity):
            RECORDS[identity.stage](
                key=identity.key,
                parent=identity.parent,
                smoke=identity.smoke is not None,
                settings=dict(identity.settings),
                versions=versions(),
                hardware=hardware,
                **results,
            ).write(self.path(identity.stage, identity.key))
