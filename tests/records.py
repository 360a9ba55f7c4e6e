"""A results folder as a trained suite leaves it, with simulated runs."""

import numpy as np
from simulator import SPLIT, World, scoring

from bench.execute.machine import Machine
from bench.execute.plan import make_plan
from bench.store.keys import Identity
from bench.store.lock import DatasetFacts, RunKeys, lock_path
from bench.store.records import Hardware, Validation
from bench.suite.expand import load_suite

CPU = Hardware(device="cpu", name="Test CPU", threads=2)
STEADY = World(seed=(0.02, 0.02), recipe_scene=0.02, recipe_image=0.05, run_scene=0.02, run_image=0.1)


def write_results(store, suite, gains, seeds=3, images=2850, overrides=None, hardware=CPU, world=STEADY):
    """`gains` gives a row's shift of its targets' scores, by its name. Returns the lock file's content."""
    suite = load_suite(suite, overrides)
    machine = Machine(device="cpu", name="Test CPU", has_bf16=False, cores=((0,),))
    lock = make_plan(suite, store, machine, only="cost").lock
    sizes = {"train": images - 2 * len(SPLIT), "val": len(SPLIT), "test": len(SPLIT)}
    facts = DatasetFacts(
        name="my_set", classes=["d"], images=sizes, generated=False, shared_groups=0, irregularities={}
    )
    pairs = [
        pair
        for t, table in zip(lock.tables, suite.tables, strict=True)
        for pair in zip(t.rows, table.rows, strict=True)
    ]
    models = {locked.cost: gains(row.name) for locked, row in pairs}
    logits = dict(zip(models, world.logits(np.random.default_rng(0), list(models.values()), seeds), strict=True))
    for locked, row in pairs:
        size = 1 + list(models).index(locked.cost)
        counts = dict.fromkeys(["params", "params_fused"], 1000 * size) | dict.fromkeys(
            ["gmacs", "gflops", "gflops_thop"], size
        )
        times = dict.fromkeys(["forward_ms", "forward_p95_ms", "file_to_boxes_ms", "file_to_boxes_p95_ms"], size)
        for stage, key, results in (
            ("cost", locked.cost, counts | {"tiles": 1, "uncounted": []}),
            ("speed", locked.speed, times | {"fps": 1000 / size, "repeats": 1, "yardstick_ms": 2}),
        ):
            identity = Identity(stage, {})
            vars(identity)["key"] = key
            store.add(identity, hardware, **results)
        locked.runs[:] = [_add_run(store, row, seed, run) for seed, run in enumerate(logits[locked.cost])]
        vars(locked)["setting"] = locked.setting.model_copy(update={"dataset": facts})
    lock.write(lock_path(store, lock.suite))
    return lock


def _add_run(store, row, seed, logits):
    recipe, scored = row.method.recipe, scoring(logits)
    settings = {"model": row.model.config, "recipe": recipe.keyed, "precision": "fp32", "seed": seed}
    train = Identity("train", settings | {"data": {"train": {"labels": ""}}})
    infer = Identity("infer", {"protocol": row.method.protocol.model_dump()}, train.key)
    score = Identity("score", {"labels": {"test": ""}}, infer.key)
    if not store.has(score):
        epochs = np.arange(1, recipe.epochs + 1)
        curve = scored.ap50 * (1 - np.exp(-5 * epochs / recipe.epochs))
        store.add(
            train,
            CPU,
            **dict.fromkeys(["images_per_second", "seconds", "steps", "warmup_steps", "ema_steps", "best_epoch"], 1),
            **dict.fromkeys(["weights_sha256", "memory_format"], ""),
            bit_exact=True,
            losses=(100 - curve).tolist(),
            validations=[
                Validation(epoch=n, ap50=value, ap=value, seconds=n * recipe.input_size)
                for n, value in zip(epochs, curve, strict=True)
            ],
        )
        store.add(infer, CPU, weights_sha256="", seconds=1, detections={})
        metrics, details = scored.metrics(0.6), {"breakdown": scored.breakdown(0.6), "left_out": scored.left_out()}
        details["precision_at_recall"] = scored.precision_at_recall
        store.add(score, CPU, threshold=0.6, metrics=metrics, validation=metrics, **details)
    return RunKeys(seed=seed, train=train.key, infer=infer.key, score=score.key)
