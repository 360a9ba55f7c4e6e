"""What a launcher does itself, before any run starts."""

import shutil
from collections.abc import Callable

from bench.data.coco_out import write_truth
from bench.errors import InputError
from bench.execute.estimate import outlook
from bench.execute.jobs import PREDICTED_SPLITS
from bench.execute.plan import Plan
from bench.files import write_text
from bench.store.records import Hardware


def check_disk(plan: Plan) -> None:
    folder = next(path for path in (plan.store.work, *plan.store.work.parents) if path.exists())
    needed, free = outlook(plan).disk_bytes, shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{plan.store.work}: these runs need about {needed / 1e9:.2f} GB, and {free / 1e9:.2f} GB are free. Make "
            "room, give --out a folder on a larger disk, or run fewer with --table, --seeds or --jobs."
        )


def prepare(plan: Plan, hardware: Hardware, announce: Callable[[str], None]) -> None:
    """Fill the image caches, write the splits that were made and the truth for `bench export`, and score imports."""
    caches = (run.image_cache for run in plan.pending if "train" in plan.todo(run))
    for cache in {cache.path: cache for cache in caches}.values():
        if cache.missing_bytes:
            announce(f"Decoding {len(cache.split):,} training images")
            cache.build()
    for key, lists in plan.lists.items():
        for name, text in lists.items():
            write_text(plan.store.lists(key) / f"{name}.txt", text)
    for dataset in dict.fromkeys(run.dataset for run in plan.runs):
        for name, split in ((name, dataset.split(name)) for name in PREDICTED_SPLITS):
            write_truth(dataset, name, plan.store.truth(split.labels_digest, split.images_digest))
    for imported in plan.to_import():
        imported.record(plan.store, hardware)
