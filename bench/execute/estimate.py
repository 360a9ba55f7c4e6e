"""What a plan will take in time and disk, and why each of its runs cannot be reused."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bench.execute.jobs import PREDICTED_SPLITS, Run
from bench.execute.plan import Plan
from bench.infer.tiling import tile_count
from bench.store.keys import Identity, Stage, differences, digest
from bench.store.records import RECORDS, Hardware, TrainRecord
from bench.suite.runtimes import PLAIN
from bench.suite.settings import Protocol

TILE_WORK = 0.3  # predicting one input, against training on one
BYTES_PER_DETECTION = 56


@dataclass(frozen=True)
class RunOutlook:
    name: str
    stages: list[Stage]
    status: str  # reused, new, or stale with its reason
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Outlook:
    runs: list[RunOutlook]
    costs: int  # models still to count
    speeds: int  # models still to time
    hardware: Hardware
    slots: int
    seconds: float
    disk_bytes: int


def work(run: Run, stages: Collection[Stage]) -> float:
    """The size of these stages, in training images."""
    recipe, total = run.recipe, 0.0

    def predicting(split: str, protocol: Protocol) -> float:
        sizes = Counter((frame.width, frame.height) for frame in run.dataset.split(split).frames)
        return TILE_WORK * sum(count * tile_count(protocol, *size) for size, count in sizes.items())

    if "train" in stages:
        total += recipe.steps(len(run.dataset.split("train"))) * recipe.batch_size
        total += sum(map(recipe.validates_after, range(1, recipe.epochs + 1))) * predicting("val", recipe.protocol)
        mined_share = min(1, recipe.mined_frames / len(run.dataset.split("train")))
        total += (recipe.epochs - 1) * mined_share * predicting("train", recipe.protocol)
    if "infer" in stages:
        total += sum(predicting(split, run.protocol) for split in PREDICTED_SPLITS)
        if "train" in stages and run.scores_its_validation:
            total -= predicting("val", run.protocol)
    return total


def outlook(plan: Plan) -> Outlook:
    todo = [(run, plan.todo(run)) for run in plan.runs]
    pending, slots = plan.pending, plan.slots
    at_once = max(1, min(slots, len(pending)))
    hardware = plan.machine.places(slots)[0].hardware
    rates: dict[tuple[str, str | None, str | None], float] = {}

    def rate(run: Run) -> float:
        return rates.get(run.row.identity) or rates.setdefault(run.row.identity, _rate(plan, run, hardware))

    runs = [
        RunOutlook(run.name, stages, _status(plan, run, stages), work(run, stages) / rate(run) if stages else 0)
        for run, stages in todo
    ]
    unscored = {run.score.key for run in plan.to_import()}
    for imported in plan.imports:
        stages: list[Stage] = ["score"] if imported.score.key in unscored else []
        status = "new" if stages else "reused" if plan.store.has(imported.score) else "skipped"
        runs.append(RunOutlook(imported.name, stages, status, 0))
    caches = {run.image_cache.path: run.image_cache for run, stages in todo if "train" in stages}
    disk = sum(cache.missing_bytes for cache in caches.values())
    for run in pending:
        predicted = len(run.dataset.split("val")) + len(run.dataset.split("test"))
        disk += (
            int(run.rough.weights_mb * 1e6) * ("train" in plan.todo(run))
            + predicted * run.protocol.max_detections * BYTES_PER_DETECTION
        )
    # While it trains, a run also has two checkpoints of five times its weights.
    disk += int(10e6 * sum(sorted(run.rough.weights_mb for run, stages in todo if "train" in stages)[-slots:]))
    return Outlook(
        runs=runs,
        costs=len(plan.to_count()),
        speeds=len(plan.to_time()),
        hardware=hardware,
        slots=at_once,
        seconds=sum(run.seconds for run in runs) / at_once,
        disk_bytes=disk,
    )


def _earlier(plan: Plan, run: Run, stage: Stage, any_seed: bool = False) -> list[str]:
    """The keys that this run's row had for `stage` when the suite last ran."""
    if plan.previous is None:
        return []
    rows = [row for row in plan.previous.rows if (row.name, row.setting.data, row.setting.test_on) == run.row.identity]
    held = [row if run.runtime == PLAIN else row.runtimes.get(str(run.runtime)) for row in rows]
    return [getattr(old, stage) for each in held if each for old in each.runs if any_seed or old.seed == run.seed]


def _rate(plan: Plan, run: Run, hardware: Hardware) -> float:
    """Training images a second: from this row's last like run on this hardware, or else the catalogue's guess."""
    recipe = run.recipe.keyed
    for key in _earlier(plan, run, "train", any_seed=True):
        record = plan.store.get(TrainRecord, key)
        if record and record.hardware == hardware and digest(record.settings["model"]) == digest(run.model.config):
            changed = set(differences(record.settings["recipe"], recipe))
            if not changed & {"batch_size", "input_size", "precision", "execution"}:
                return record.images_per_second
    if hardware.device == "cuda":
        return run.recipe.batch_size / run.rough.gpu_step
    seconds = run.rough.core_seconds * run.recipe.batch_megapixels * (1 if run.recipe.precision == "bf16" else 1.5)
    return run.recipe.batch_size * hardware.threads**0.8 / seconds


def _status(plan: Plan, run: Run, stages: list[Stage]) -> str:
    if not stages:
        return "skipped" if run.missing() else "reused"
    identity: Identity = getattr(run, stages[0])
    if plan.store.has(identity):
        return f"stale: its {'weights' if stages[0] == 'train' else 'predictions'} are gone"
    for key in _earlier(plan, run, identity.stage):
        if record := plan.store.get(RECORDS[identity.stage], key):
            changes = dict.fromkeys(_in_words(name, run) for name in differences(record.settings, identity.settings))
            return f"stale: {', '.join(changes)} changed"
    return "new"


def _in_words(setting: str, run: Run) -> str:
    """The digest of a user's file goes by the file's name."""
    for place, sources in run.model.code.items():
        if (module := setting.removeprefix(f"model.{place}.code.")) != setting:
            file = sources.by_key.get(module)
            return f"the code in {Path(file.path).name}" if file else f"the import of {module}"
    return setting
