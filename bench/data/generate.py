"""Writing generated scenes as a COCO dataset, marked as generated."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from filelock import FileLock

from bench.data import scenes
from bench.data.dataset import SPLITS
from bench.data.read import GENERATED_MARK
from bench.files import write_text

SCENES_VERSION = 1  # raise it with any change to the drawing, so that stored scenes are drawn again
FRAMES_PER_SCENE = 4


def generate(root: Path, counts: Mapping[str, int], size: tuple[int, int], seed: int) -> None:
    """Draw `counts[split]` frames for each split into `root`, unless they are there. No scene is in two splits."""
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".lock"):
        if (root / GENERATED_MARK).exists():
            return
        for split, count in counts.items():
            _write_split(root, split, count, size, seed)
        write_text(root / GENERATED_MARK, json.dumps({"version": SCENES_VERSION, "seed": seed}))


def _write_split(root: Path, split: str, count: int, size: tuple[int, int], seed: int) -> None:
    (root / split).mkdir(exist_ok=True)
    images: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    for scene, first in enumerate(range(1, count + 1, FRAMES_PER_SCENE)):
        random = np.random.default_rng([seed, SPLITS.index(split), scene])
        background = scenes.backdrop(random, *size)
        for number in range(first, min(first + FRAMES_PER_SCENE, count + 1)):
            image, boxes = scenes.frame(random, background)
            name = f"{split}-{number:05}.jpg"
            image.save(root / split / name, quality=92)
            images.append(
                {"id": number, "file_name": name, "width": size[0], "height": size[1], "video": f"{split}-{scene}"}
            )
            for box in boxes:
                truth = {"category_id": 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
                annotations.append({"id": len(annotations) + 1, "image_id": number} | truth)
    content = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "drone"}]}
    write_text(root / "annotations" / f"{split}.json", json.dumps(content))
