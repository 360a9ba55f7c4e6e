"""A few frames of a dataset, as JPEG files with labels that we, Ultralytics and MMDetection all read."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from bench.data.coco_out import write_truth
from bench.data.dataset import Split
from bench.data.read import read_dataset


def write_sample(source: Path, root: Path, counts: dict[str, int]) -> int:
    """Evenly spaced frames of each split. Returns the number of classes."""
    dataset, splits = read_dataset(source), {}
    for split, count in counts.items():
        frames, copies = dataset.split(split).frames, []
        if len(frames) < count:
            raise SystemExit(f"{source}: its {split} split has {len(frames)} images, and {count} are wanted.")
        for number in np.linspace(0, len(frames) - 1, count).astype(int):
            frame, path = frames[number], root / f"images/{split}/{split}{number:06}.jpg"
            label = root / f"labels/{split}/{path.stem}.txt"
            for folder in (path.parent, label.parent):
                folder.mkdir(parents=True, exist_ok=True)
            if frame.path.suffix == path.suffix:
                shutil.copyfile(frame.path, path)
            else:
                Image.open(frame.path).convert("RGB").save(path, quality=92)
            low, size = np.split(frame.boxes / ([frame.width, frame.height] * 2), 2, axis=1)
            rows = np.c_[frame.labels, np.c_[low + size / 2, size].clip(0, 1)][~frame.ignored]
            np.savetxt(label, rows, fmt="%g")
            copies.append(replace(frame, path=path))
        splits[split] = Split(tuple(copies))
    for split in counts:
        write_truth(replace(dataset, root=root, splits=splits), split, root / f"annotations/{split}.json")
    places = {split: f"images/{split}" for split in counts}
    (root / "data.yaml").write_text(yaml.safe_dump(places | {"names": list(dataset.classes)}))
    return len(dataset.classes)
