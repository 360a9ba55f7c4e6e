"""A split's truth and detections as COCO JSON, on which pycocotools gives our AP."""

import json
from pathlib import Path
from typing import Any

from bench.data.dataset import Dataset
from bench.data.detections import Detections
from bench.files import write_text


def write_truth(dataset: Dataset, split: str, path: Path) -> None:
    """Images are numbered in our order, which is how pycocotools breaks ties. Classes keep a COCO dataset's ids."""
    own = {label: number for number, label in sorted(dataset.categories.get(split, {}).items(), reverse=True)}
    ids = [own.get(label) for label in range(len(dataset.classes))]
    ids = list(range(1, len(ids) + 1)) if None in ids else ids
    frames = list(enumerate(dataset.split(split).frames, start=1))
    boxes = [
        {"image_id": number, "category_id": ids[label], "bbox": box, "area": area, "iscrowd": int(ignored)}
        for number, f in frames
        for label, box, area, ignored in zip(f.labels, f.boxes.tolist(), f.areas.tolist(), f.ignored, strict=True)
    ]
    content = {
        "info": {"description": f"The {split} split of {dataset.name}"},
        "images": [
            {"id": number, "file_name": dataset.name_of(f.path), "width": f.width, "height": f.height}
            for number, f in frames
        ],
        "categories": [{"id": number, "name": name} for number, name in zip(ids, dataset.classes, strict=True)],
        "annotations": [{"id": number, **box} for number, box in enumerate(boxes, start=1)],
    }
    write_text(path, json.dumps(content))


def as_results(found: Detections, truth: dict[str, Any]) -> list[dict[str, Any]]:
    """`truth` is what `write_truth` wrote."""
    images, categories = truth["images"], truth["categories"]
    return [
        {
            "image_id": images[frame]["id"],
            "file_name": images[frame]["file_name"],
            "category_id": categories[label]["id"],
            "bbox": box,
            "score": score,
        }
        for frame, box, score, label in zip(*(column.tolist() for column in vars(found).values()), strict=True)
    ]
