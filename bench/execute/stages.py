"""What a worker does for each kind of job."""

import time
from collections.abc import Collection, Sequence
from typing import Any

import torch

from bench.data.detections import Detections
from bench.errors import RunError
from bench.execute.estimate import TILE_WORK, work
from bench.execute.jobs import PREDICTED_SPLITS, Count, Pictures, Rehearsal, Run, Timing
from bench.execute.start import file_sha256
from bench.execute.tasks import Context
from bench.files import discard_drafts
from bench.infer.predictor import Predictor
from bench.measure.cost import USUAL_TRIAL, measure_cost
from bench.measure.latency import Patience, measure_latency
from bench.measure.record import score_results
from bench.networks import build_detector, untrained
from bench.own.loading import blaming
from bench.own.survey import survey_slots
from bench.own.trial import try_out
from bench.store.records import Cost, Timed
from bench.suite.models import Model
from bench.train.checkpoints import Checkpoints
from bench.train.run import train, weights_sha256
from bench.train.setup import Training
from uavdet.stock import network_of


def carry_out(context: Context, run: Run, stages: Collection[str]) -> None:
    """Do those of `stages` that are still missing. Each writes its record last, so a record means finished work."""
    discard_drafts(run.folder.path)
    todo = run.todo(stages)
    validation = _train(context, run) if "train" in todo else None
    if "train" not in run.missing():
        Checkpoints(run.folder.path).discard()
    if "infer" in todo:
        context.begin("infer")
        _infer(context, run, validation)
    if "score" in todo:
        context.begin("score")
        _score(context, run)


def _train(context: Context, run: Run) -> Detections | None:
    """Returns the detections on validation, if they are those that inference would make."""
    steps = run.recipe.steps(len(run.dataset.split("train")))
    context.begin("train", steps, run.recipe.epochs)
    if run.start and file_sha256(run.start.path) != run.start.sha256:
        raise RunError(f"{run.start.path}: has changed since this command began")
    training = Training(
        model=run.model,
        start=run.start.path if run.start else None,
        recipe=run.recipe,
        seed=run.seed,
        images=run.image_cache,
        validation=run.dataset.split("val"),
        classes=run.dataset.classes,
        device=torch.device(context.hardware.device),
        weights=run.weights,
        board=run.board,
        hardware=context.hardware.name,
        advance=lambda images: context.advance(images, steps=1),
        advance_tiles=lambda tiles: context.advance(tiles * TILE_WORK),
        resumed=lambda share: context.resume(share * work(run, ["train"]), round(share * steps)),
        announce=context.announce,
    )
    trained = train(training)
    run.folder.write_code(run.model.code)
    if not run.start or run.start.seen is not None:
        run.folder.write_seen([*run.dataset.split("train").image_digests, *((run.start and run.start.seen) or ())])
    run.store.add(run.train, context.hardware.model_copy(update={"threads": trained.threads}), **trained.results)
    return trained.detections if run.scores_its_validation else None


def _infer(context: Context, run: Run, validation: Detections | None) -> None:
    start, detector = time.perf_counter(), build_detector(run.model, run.weights)
    predictor = Predictor(network_of(detector), run.protocol, torch.device(context.hardware.device), run.runtime)
    counts = {}
    for name in PREDICTED_SPLITS:
        found = validation if name == "val" else None
        if found is None:
            found = predictor.predict(run.dataset.split(name), lambda tiles: context.advance(tiles * TILE_WORK))
        found.save(run.predictions(name))
        counts[name] = len(found)
    digest, seconds = weights_sha256(detector.state_dict()), time.perf_counter() - start
    run.store.add(run.infer, context.hardware, weights_sha256=digest, seconds=seconds, detections=counts)


def _score(context: Context, run: Run) -> None:
    validation, test = map(run.scoring, PREDICTED_SPLITS)
    run.store.add(run.score, context.hardware, **score_results(test, validation))
    context.announce(f"test AP50 {test.ap50:.1f}  AP {test.ap:.1f}")


def depict(context: Context, job: Pictures) -> None:
    from bench.pictures.write import write_pictures  # matplotlib is of no use to training

    write_pictures(job, torch.device(context.hardware.device))


def rehearse(context: Context, job: Rehearsal) -> None:
    with blaming(job.name):
        try_out(job, torch.device(context.hardware.device))


def survey(context: Context, subject: tuple[Model, int]) -> dict[str, Any]:
    return survey_slots(*subject)


def count(context: Context, job: Count) -> Cost:
    trial = (2, 3, job.size[1], job.size[0]) if job.model.is_foreign else USUAL_TRIAL
    return measure_cost(untrained(job.model), job.size, job.tiles, fuse=job.fused, trial=trial)


def clock(context: Context, timings: Sequence[Timing], patience: Patience) -> list[Timed]:
    device = torch.device(context.hardware.device)
    subjects = [(Predictor(untrained(t.model), t.protocol, device, t.runtime), t.frame) for t in timings]
    return measure_latency(subjects, device, patience)
