"""One row of a suite -> its jobs, and its entry in the lock file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from bench.data.dataset import Dataset
from bench.errors import InputError, at
from bench.execute.jobs import Count, Run, Timing
from bench.execute.machine import Machine
from bench.execute.source import Source
from bench.execute.start import Start, find_start
from bench.infer.tiling import tile_count
from bench.store.keys import digest
from bench.store.lock import (
    Lock,
    LockedPublishedRow,
    LockedRow,
    LockedRuntime,
    Origin,
    PublishedFigure,
    RunKeys,
    Setting,
)
from bench.store.records import InferRecord, Store, TrainRecord
from bench.suite.expand import Suite
from bench.suite.models import Model, with_classes
from bench.suite.parts import without_folders
from bench.suite.published import Paper, PublishedRow
from bench.suite.rows import Row, named_recipe
from bench.suite.runtimes import PLAIN, Runtime, find_runtimes

SMOKE_RECIPE = {"epochs": 1, "steps_per_epoch": 2, "batch_size": 2}
INPUT_FIELDS = ("input_size", "tiled")
CODE_BASE_FIELDS = ("mosaic", "clip_norm", "warmup_bias_rate")
NO_PART_OF_A_RECIPE = ("precision", "execution", "max_detections")
NOMINAL_IMAGES = 2000  # to compare the lengths of two recipes without data


@dataclass(frozen=True, kw_only=True)
class Occasion:
    """What all the rows of one command share."""

    suite: Suite
    store: Store
    machine: Machine
    previous: Lock | None
    smoke: str | None
    starts_in: Store  # where the runs that rows start from are

    @cached_property
    def runtimes(self) -> list[Runtime]:
        """Beside the papers' own."""
        with at("runtimes"):
            return [runtime for runtime in find_runtimes(self.suite.runtimes, self.machine) if runtime != PLAIN]

    @cached_property
    def start(self) -> Callable[[str], Start]:
        """From a row's `weights`. Each file is read once."""
        return cache(lambda weights: find_start(weights, self.suite.file, self.starts_in))

    @cached_property
    def finished(self) -> list[tuple[LockedRow, dict[str, Any], dict[str, Any]]]:
        """Each row that the suite last ran, with the settings of its training and its inference."""
        found = []
        for row in self.previous.rows if self.previous else ():
            records = ((self.store.get(TrainRecord, r.train), self.store.get(InferRecord, r.infer)) for r in row.runs)
            found += [(row, train.settings, infer.settings) for train, infer in records if train and infer][:1]
        return found


def _keys(runs: Sequence[Run]) -> list[RunKeys]:
    return [RunKeys(seed=run.seed, train=run.train.key, infer=run.infer.key, score=run.score.key) for run in runs]


@dataclass(frozen=True)
class RowWork:
    occasion: Occasion
    row: Row
    source: Source
    paper: Paper | None
    published: PublishedRow | None

    @cached_property
    def model(self) -> Model:
        return with_classes(self.row.model, self.source.classes)

    @cached_property
    def frame(self) -> tuple[int, int]:
        protocol = self.row.method.protocol
        if self.source.frame is None and protocol.tiled:
            file = self.occasion.suite.file
            raise InputError(f"{file}: without its data, tiles need a frame size. Add `frame: 1920x1080`.")
        return self.source.frame or (protocol.input_size, protocol.input_size)

    @cached_property
    def runs(self) -> list[Run]:
        seeds = range(1 if self.occasion.smoke else self.occasion.suite.seeds)
        return [self._run(seed, self.source.dataset) for seed in seeds if self.source.dataset]

    def runs_on(self, runtime: Runtime) -> list[Run]:
        return [replace(run, runtime=runtime) for run in self.runs]

    @cached_property
    def every_run(self) -> list[Run]:
        return [*self.runs, *(run for runtime in self.occasion.runtimes for run in self.runs_on(runtime))]

    def _run(self, seed: int, dataset: Dataset) -> Run:
        """With `precision: auto`, a run that another machine has finished in the other precision stands."""
        store, smoke, recipe = self.occasion.store, self.occasion.smoke, self.row.method.recipe
        precisions = ["bf16", "fp32"][:: 1 if self.occasion.machine.has_bf16 else -1]
        runs = [
            Run(
                row=self.row,
                model=self.model,
                start=self.occasion.start(self.row.weights) if self.row.weights else None,
                recipe=recipe.model_copy(update={"precision": precision, **(SMOKE_RECIPE if smoke else {})}),
                seed=seed,
                dataset=dataset,
                store=store,
                work=store.work / f"smoke-{smoke}" if smoke else store.work,
                smoke=smoke,
            )
            for precision in (precisions if recipe.precision == "auto" else [recipe.precision])
        ]
        return next((run for run in runs if "train" not in run.missing()), runs[0])

    @cached_property
    def timings(self) -> dict[Runtime, Timing]:
        plain = Timing(
            name=self.row.name,
            model=self.model,
            protocol=self.row.method.protocol,
            frame=self.frame,
            hardware=self.occasion.machine.whole.hardware,
            smoke=self.occasion.smoke,
        )
        return {runtime: replace(plain, runtime=runtime) for runtime in (PLAIN, *self.occasion.runtimes)}

    @cached_property
    def counts(self) -> dict[str | None, Count]:
        """Under None the table's own count, and under each published column one taken as the paper took it."""
        name, protocol, smoke = self.row.name, self.row.method.protocol, self.occasion.smoke
        size, tiles = (protocol.input_size, protocol.input_size), tile_count(protocol, *self.frame)
        counts: dict[str | None, Count] = {
            None: Count(name=name, model=self.model, size=size, tiles=tiles, smoke=smoke)
        }
        for column, (_, taken) in self.published.figures.items() if self.published else ():
            if taken.is_count:
                model = with_classes(self.row.model, taken.classes)
                counts[column] = Count(name=name, model=model, size=taken.size, fused=taken.fused, smoke=smoke)
        return counts

    def locked(self) -> LockedRow:
        row, source, method = self.row, self.source, self.row.method
        images = source.facts.images.get("train", NOMINAL_IMAGES) if source.facts else NOMINAL_IMAGES
        earlier = None if self.runs else self._earlier()
        return LockedRow(
            name=row.name,
            factors=list(row.factors),
            narrow=row.model.facts.narrow,
            setting=Setting(
                data=row.data,
                test_on=row.test_on,
                dataset=source.facts,
                transfer=source.transfer,
                recipe=method.recipe_name,
                recipe_changes=method.changes,
                own_recipe=method.own,
                reduced=method.recipe.megapixels(images) < named_recipe(method.recipe_name).megapixels(images),
                protocol=method.protocol.model_dump(),
                classes=source.classes,
                frame=self.frame,
                pretrained=row.model.pretrained,
                origin=earlier.setting.origin if earlier else self._origin(),
            ),
            cost=self.counts[None].cost.key,
            speed=self.timings[PLAIN].speed.key,
            runs=earlier.runs if earlier else _keys(self.runs),
            runtimes={str(runtime): self._locked_on(runtime, earlier) for runtime in self.occasion.runtimes},
            published=self._published(),
        )

    def _locked_on(self, runtime: Runtime, earlier: LockedRow | None) -> LockedRuntime:
        before = earlier.runtimes.get(str(runtime)) if earlier else None
        return LockedRuntime(
            speed=self.timings[runtime].speed.key, runs=before.runs if before else _keys(self.runs_on(runtime))
        )

    def _origin(self) -> Origin | None:
        for run in self.runs:
            return run.start.origin(run.dataset) if run.start else None
        return Origin(name=without_folders(self.row.weights), seen_images=None) if self.row.weights else None

    def _earlier(self) -> LockedRow | None:
        """Without the data no key can be worked out, so earlier runs are known by their settings."""
        row, method = self.row, self.row.method
        for old, train, infer in self.occasion.finished if self.source.facts else ():
            recipe = method.recipe.keyed
            if method.recipe.precision == "auto":
                recipe["precision"] = train["precision"]
            then = [old.setting.data, old.setting.test_on, train["model"], train["recipe"], infer["protocol"]]
            now = [row.data, row.test_on, self.model.config, recipe, method.protocol.model_dump()]
            if old.setting.dataset != self.source.facts or digest(then) != digest(now):
                continue
            if train.get("weights") == (row.weights and self.occasion.start(row.weights).sha256):
                return old
        return None

    def _published(self) -> LockedPublishedRow | None:
        if not (self.paper and self.published):
            return None
        unlike, protocol = self._unlike(self.paper, self.published), self.row.method.protocol.model_dump()
        figures = {
            column: PublishedFigure(
                printed=printed, definition=taken, cost=self.counts[column].cost.key if taken.is_count else None
            )
            for column, (printed, taken) in self.published.figures.items()
            if not (unlike and taken.is_accuracy)
        }
        note = f"Accuracy is not compared with the paper's: {unlike}." if unlike else self.published.dataset.note
        return LockedPublishedRow(
            name=self.published.name,
            figures=figures,
            note=self.published.note,
            accuracy_note=note,
            unlike=unlike or self._departure(self.paper),
            same_input=all(self.paper.recipe.get(field, protocol[field]) == protocol[field] for field in INPUT_FIELDS),
        )

    def _departure(self, paper: Paper) -> str | None:
        """A change to the recipe in something that the paper leaves open, unless the row's own code base has it."""
        method, named = self.row.method, named_recipe(self.row.method.recipe_name).model_dump()
        free = {*paper.recipe, *NO_PART_OF_A_RECIPE, *method.own_fields.intersection(CODE_BASE_FIELDS)}
        for field, value in (method.recipe.model_dump() | method.protocol.model_dump()).items():
            if value != named[field] and field not in free:
                return f"{field} is changed to {value}"
        return None

    def _unlike(self, paper: Paper, published: PublishedRow) -> str | None:
        """Why this row's accuracy says nothing of the paper's, if it does not."""
        read, theirs, method = self.source.facts, published.dataset, self.row.method
        if read and (
            read.generated or sum(read.images.values()) not in theirs.images or len(read.classes) != theirs.classes
        ):
            classes = f"{theirs.classes} class{'es' * (theirs.classes > 1)}"
            return f"the data read is {read.name}, not {theirs.title} ({theirs.images[0]:,} images, {classes})"
        if self.occasion.smoke:
            return "this is a smoke test"
        if self.row.weights:
            return "it starts from other weights"
        for used in (method.recipe.model_dump(), method.protocol.model_dump()):
            for field, stated in paper.recipe.items():
                if used.get(field, stated) != stated:
                    return f"{field} is {used[field]}, and there it is {'not set' if stated is None else stated}"
        return None
