"""The units of work that go to workers, and the identity of each of their stages."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from zipfile import is_zipfile

from bench.data.cache import ImageCache
from bench.data.dataset import Dataset
from bench.data.detections import Detections
from bench.data.names import slug
from bench.execute.start import Start
from bench.infer.tiling import MERGE_VERSIONS
from bench.measure.accuracy import Scoring
from bench.measure.record import score_settings
from bench.store.folder import RunFolder
from bench.store.keys import Identity, Stage, digest
from bench.store.lock import full_name
from bench.store.records import Hardware, Store, versions
from bench.suite.catalogue import Rough
from bench.suite.models import Model
from bench.suite.rows import Row
from bench.suite.runtimes import PLAIN, Runtime
from bench.suite.settings import Protocol, Recipe

COUNTER_VERSION = 2
PICTURES_VERSION = 1
PREDICTED_SPLITS = ("val", "test")


@dataclass(frozen=True, kw_only=True)
class Run:
    """One model and seed: train, infer, score."""

    row: Row
    model: Model  # the row's, at the dataset's number of classes
    start: Start | None = None
    recipe: Recipe
    runtime: Runtime = PLAIN
    seed: int
    dataset: Dataset
    store: Store
    work: Path
    smoke: str | None

    @property
    def name(self) -> str:
        return f"{full_name(*self.row.identity)}, seed {self.seed}" + f", {self.runtime}" * (self.runtime != PLAIN)

    @property
    def protocol(self) -> Protocol:
        return self.row.method.protocol

    @property
    def scores_its_validation(self) -> bool:
        """Whether training's detections on validation are those that inference would make."""
        return self.recipe.validates_once and (self.protocol, self.runtime) == (self.recipe.protocol, PLAIN)

    @property
    def rough(self) -> Rough:
        return self.model.facts.rough

    @cached_property
    def train(self) -> Identity:
        splits = {name: self.dataset.split(name) for name in ("train", "val")}
        settings = {
            "data": {name: {"images": s.images_digest, "labels": s.labels_digest} for name, s in splits.items()},
            "model": self.model.config,
            "recipe": self.recipe.keyed,
            "precision": self.recipe.precision,
            "seed": self.seed,
            "numerics": self.model.numerics,
            **({"weights": self.start.sha256} if self.start else {}),
        }
        return Identity("train", settings, smoke=self.smoke)

    @cached_property
    def infer(self) -> Identity:
        settings = {
            "images": {name: self.dataset.split(name).images_digest for name in PREDICTED_SPLITS},
            "protocol": self.protocol.model_dump(),
            "runtime": str(self.runtime),
            "merge": MERGE_VERSIONS[self.protocol.tiled],
        }
        return Identity("infer", settings, self.train.key, smoke=self.smoke)

    @cached_property
    def score(self) -> Identity:
        settings = score_settings(self.dataset, PREDICTED_SPLITS, self.protocol.max_detections)
        return Identity("score", settings, self.infer.key, smoke=self.smoke)

    @property
    def image_cache(self) -> ImageCache:
        side = None if self.recipe.tiled else self.recipe.input_size
        return ImageCache(self.work / "cache", self.dataset.split("train"), side)

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.work / "runs" / self.train.key)

    @property
    def weights(self) -> Path:
        return self.folder.weights

    @property
    def log(self) -> Path:
        # Outside a smoke test's own folder, which does not outlive it.
        return self.store.log(self.train.key)

    @property
    def board(self) -> Path:
        return self.work / "tensorboard" / f"{slug(replace(self, runtime=PLAIN).name)}-{self.train.key[:6]}"

    def predictions(self, split: str) -> Path:
        return self.folder.predictions(self.infer.key, split)

    def rehearsal(self, trains: bool) -> Rehearsal:
        recipe, start = (self.recipe, self.start.path if self.start else None) if trains else (None, None)
        return Rehearsal(name=self.row.name, model=self.model, protocol=self.protocol, recipe=recipe, start=start)

    def scoring(self, split: str) -> Scoring:
        found = Detections.load(self.predictions(split))
        return Scoring(self.dataset.split(split), len(self.dataset.classes), found, self.protocol.max_detections)

    def missing(self) -> list[Stage]:
        """The stages with no record, and those whose large outputs are gone though a later stage needs them."""
        score = not self.store.has(self.score)
        # Both kinds of file are archives, and one that is cut short is none.
        predicted = not score or all(is_zipfile(self.predictions(split)) for split in PREDICTED_SPLITS)
        infer = not (self.store.has(self.infer) and predicted)
        train = not self.store.has(self.train) or (infer and not is_zipfile(self.weights))
        stages: dict[Stage, bool] = {"train": train, "infer": infer, "score": score}
        return [stage for stage, needed in stages.items() if needed]

    def todo(self, stages: Collection[str]) -> list[Stage]:
        return [stage for stage in self.missing() if stage in stages]


@dataclass(frozen=True, kw_only=True)
class Pictures:
    """The figures of one table that need weights and images. They are drawn from each row's first seed."""

    table: str
    title: str
    runs: Mapping[str, Run]  # by caption, with the reference first

    @cached_property
    def key(self) -> str:
        return digest([PICTURES_VERSION, self.title, [(caption, run.score.key) for caption, run in self.runs.items()]])

    @property
    def folder(self) -> Path:
        return next(iter(self.runs.values())).store.pictures(self.key)

    @property
    def can_be_drawn(self) -> bool:
        """Nothing is trained or predicted again for a picture's sake."""
        runs = self.runs.values()
        return all(
            run.store.has(run.score) and run.weights.exists() and run.predictions("test").exists() for run in runs
        )


@dataclass(frozen=True, kw_only=True)
class Rehearsal:
    """A first use of a model, to find what is wrong with it before anything trains."""

    name: str
    model: Model
    protocol: Protocol
    recipe: Recipe | None = None  # None: it will not be trained
    start: Path | None = None

    @property
    def key(self) -> str:
        training = self.recipe and [self.recipe.input_size, self.recipe.precision, str(self.start)]
        return digest([self.model.config, self.protocol.input_size, training])


@dataclass(frozen=True, kw_only=True)
class Count:
    """The cost of one model, untrained."""

    name: str
    model: Model
    size: tuple[int, int]  # the input's width and height
    tiles: int = 1
    fused: bool = True
    smoke: str | None = None

    @cached_property
    def cost(self) -> Identity:
        settings = {
            "model": self.model.config,
            "numerics": self.model.numerics,
            "input": list(self.size),
            "tiles": self.tiles,
            "fused": self.fused,
            "counter": COUNTER_VERSION,
        }
        return Identity("cost", settings, smoke=self.smoke)


@dataclass(frozen=True, kw_only=True)
class Timing:
    """The speed of one model, untrained."""

    name: str = ""
    model: Model
    protocol: Protocol
    runtime: Runtime = PLAIN
    frame: tuple[int, int]
    hardware: Hardware
    smoke: str | None = None

    @cached_property
    def speed(self) -> Identity:
        settings = {
            "model": self.model.config,
            "numerics": self.model.numerics,
            "protocol": self.protocol.model_dump(),
            "merge": MERGE_VERSIONS[self.protocol.tiled],
            "frame": list(self.frame),
            "runtime": str(self.runtime),
            "torch": versions()["torch"],
            **self.runtime.versions,
            "hardware": self.hardware.model_dump(),
        }
        return Identity("speed", settings, smoke=self.smoke)
