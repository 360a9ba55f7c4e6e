"""Builders that several test files share."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bench.data.dataset import Frame
from bench.data.detections import Detections
from bench.suite.models import resolve_model, with_classes

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
needs_real_data = pytest.mark.skipif(not SHARED_DATA.exists(), reason="the real samples are not beside the checkout")


def network(base, classes=1, seed=0, **slots):
    from bench.networks import untrained

    return untrained(with_classes(resolve_model(base, slots), classes), seed)


def rehearse(model):
    """What `bench run` does first with a model that a user put together."""
    import torch

    from bench.execute.jobs import Rehearsal
    from bench.own.loading import blaming
    from bench.own.trial import try_out
    from bench.suite.rows import named_recipe

    recipe = named_recipe("crops").model_copy(update={"input_size": 64, "precision": "fp32"})
    with blaming("row"):
        try_out(Rehearsal(name="row", model=model, protocol=recipe.protocol, recipe=recipe), torch.device("cpu"))


def random_targets(counts, classes=1):
    import torch

    from uavdet.boxes import Targets

    boxes = [torch.cat([0.2 + 0.6 * torch.rand(n, 2), 0.05 + 0.25 * torch.rand(n, 2)], dim=1) for n in counts]
    return Targets.pad(boxes, [torch.randint(classes, (n,)) for n in counts])


def frame(boxes, labels=None, ignored=None, size=(400, 300)):
    boxes = np.array(boxes, dtype=float).reshape(-1, 4)
    return Frame(
        path=Path("none.jpg"),
        width=size[0],
        height=size[1],
        boxes=boxes,
        labels=np.array([0] * len(boxes) if labels is None else labels, dtype=np.int64),
        ignored=np.array([False] * len(boxes) if ignored is None else ignored, dtype=bool),
        areas=boxes[:, 2] * boxes[:, 3],
    )


def detections(rows):
    """From (frame, left, top, width, height, score, label) rows."""
    rows = np.array(rows, dtype=float).reshape(-1, 7)
    return Detections(rows[:, 0].astype(np.int64), rows[:, 1:5], rows[:, 5], rows[:, 6].astype(np.int64))


def bench(*arguments, cwd=None, status=0):
    """Run the command as a user does."""
    command = [sys.executable, "-m", "bench", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def started(*arguments, cwd, **options):
    """The command in the background, with its messages in a pipe."""
    command = [sys.executable, "-m", "bench", *map(str, arguments)]
    return subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def train_records(folder):
    return {path.stem: json.loads(path.read_text()) for path in folder.glob("results/train/[!.]*.json")}


def weights_of(folder):
    return {key: record["weights_sha256"] for key, record in train_records(folder).items()}


def csv_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def voc_xml(objects, size):
    """`objects` are (name, xmin, ymin, xmax, ymax, difficult)."""
    body = "".join(
        f"<object><name>{name}</name><difficult>{difficult}</difficult><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
        for name, x1, y1, x2, y2, difficult in objects
    )
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>{body}</annotation>"


def write_dataset(root, layout, splits, classes=("bird", "drone"), size=(160, 96)):
    """`splits` maps a split to its images, each a list of (class index, left, top, width, height)."""
    number = 0
    for split, images in splits.items():
        coco = {
            "images": [],
            "annotations": [],
            "categories": [{"id": 3 + i, "name": n} for i, n in enumerate(classes)],
        }
        ids = []
        for boxes in images:
            number += 1
            ids.append(f"{number:06}")
            folder = {"tib": "JPEGImages", "dut": f"{split}/img", "coco": "images", "yolo": f"{split}/images"}[layout]
            (root / folder).mkdir(parents=True, exist_ok=True)
            Image.new("RGB", size, (number, 150, 220)).save(root / folder / f"{ids[-1]}.jpg")
            if layout == "yolo":
                width, height = size
                rows = [
                    (c, (x + w / 2) / width, (y + h / 2) / height, w / width, h / height) for c, x, y, w, h in boxes
                ]
                write(root / split / "labels" / f"{ids[-1]}.txt", "".join(" ".join(map(str, r)) + "\n" for r in rows))
            elif layout != "coco":
                xml = voc_xml([(classes[c], x + 1, y + 1, x + w, y + h, 0) for c, x, y, w, h in boxes], size)
                write(root / ("Annotations" if layout == "tib" else f"{split}/xml") / f"{ids[-1]}.xml", xml)
            coco["images"].append({"id": number, "file_name": f"{ids[-1]}.jpg", "width": size[0], "height": size[1]})
            coco["annotations"] += [{"image_id": number, "category_id": 3 + c, "bbox": box} for c, *box in boxes]
        if layout == "tib":
            write(root / f"{split}.txt", "\n".join(ids) + "\n")
        elif layout == "coco":
            write(root / "annotations" / f"{split}.json", json.dumps(coco))
        elif layout == "yolo":
            write(root / "data.yaml", f"train: ../train/images\nnames: {list(classes)}\n")
    return root


def scene(seed, size=(320, 192), shot=0):
    """A generated view. Another `shot` of it has other drones and noise."""
    from bench.data import scenes

    backdrop = scenes.backdrop(np.random.default_rng([99, seed]), *size)
    return scenes.frame(np.random.default_rng([99, seed, shot]), backdrop)[0]


def write_yolo(root, images, row="0 0.5 0.5 0.1 0.1"):
    """`images` maps a path under `root` to a picture. Its label lies beside it."""
    for name, image in images.items():
        write((root / name).with_suffix(".txt"), row)
        image.save(root / name, quality=92)
    return root


def write_video(path, pictures, rotation=0):
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        codec = "mpeg1video" if path.suffix.lower() == ".mpg" else "mpeg4"
        stream = container.add_stream(codec, rate=25, width=pictures[0].width, height=pictures[0].height)
        if rotation:
            stream.set_display_rotation(rotation)
        for picture in (*map(av.VideoFrame.from_image, pictures), None):
            container.mux(stream.encode(picture))


def audit(root, **choices):
    """With its cache beside the dataset."""
    from bench.audit.audit import audit_dataset
    from bench.suite.choices import Choices

    return audit_dataset(root, Choices(**choices), root.with_name(f"{root.name}-work"))


def truth_as_results(dataset, split):
    """A COCO results file's content that finds every target, and nothing else."""
    ids = {index: number for number, index in dataset.categories.get(split, {}).items()}
    return [
        {"file_name": frame.path.name, "category_id": ids.get(label, label + 1), "bbox": box, "score": 0.9}
        for frame in dataset.split(split).frames
        for box, label in zip(frame.boxes[~frame.ignored].tolist(), frame.labels[~frame.ignored].tolist(), strict=True)
    ]


def assert_reads_as_written(root):
    """As `write_dataset` wrote LABELS."""
    from bench.data.read import read_dataset

    dataset = read_dataset(root)
    assert [name.lower() for name in dataset.classes] == ["bird", "drone"] and list(dataset.splits) == list(LABELS)
    for split, images in LABELS.items():
        for found, boxes in zip(dataset.splits[split].frames, images, strict=True):
            assert (found.width, found.height) == (160, 96) and found.path.is_file()
            np.testing.assert_allclose(np.c_[found.labels, found.boxes], np.reshape(boxes, (-1, 5)), atol=1e-9)
    return dataset


LAYOUTS = ["tib", "dut", "coco", "yolo"]
LABELS = {
    "train": [[(1, 10, 20, 12, 8), (0, 50, 40, 30, 20)], [], [(1, 0, 0, 160, 96)]],
    "val": [[(1, 100, 50, 9, 7)]],
    "test": [[(0, 5, 5, 20, 10), (1, 140, 80, 20, 16)], [], [(1, 70, 30, 10, 10)]],
}
