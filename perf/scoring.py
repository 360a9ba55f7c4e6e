"""Scoring against pycocotools, on the same generated files: `python perf/scoring.py`."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.data.predictions import read_predictions
from bench.data.read import read_dataset
from bench.measure.accuracy import Scoring

CAP, REPEATS = 300, 3
PEER = f"""
import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO(sys.argv[1])
evaluation = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
evaluation.params.maxDets = [{CAP}]
evaluation.evaluate()
evaluation.accumulate()
print(100 * evaluation.eval["precision"][:, :, :, 0].mean())
"""


def write_case(root: Path, images: int) -> tuple[Path, Path]:
    random = np.random.default_rng(0)
    boxes = np.concatenate([random.uniform(0, 900, (images, CAP, 2)), random.uniform(6, 60, (images, CAP, 2))], -1)
    true = (boxes[:, 0] + random.normal(0, 1, (images, 4))).tolist()
    scores = random.random((images, CAP)) ** np.r_[0.1, np.full(CAP - 1, 30)]
    truth = {
        "images": [{"id": i, "file_name": f"{i}.jpg", "width": 960, "height": 960} for i in range(images)],
        "categories": [{"id": 1, "name": "drone"}],
        "annotations": [
            {"id": i + 1, "image_id": i, "category_id": 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            for i, box in enumerate(true)
        ],
    }
    results = [
        {"image_id": i, "category_id": 1, "bbox": box, "score": score}
        for i in range(images)
        for box, score in zip(boxes[i].round(3).tolist(), scores[i].round(5).tolist(), strict=True)
    ]
    for name, content in (("test.json", truth), ("results.json", results)):
        (root / name).write_text(json.dumps(content))
    return root / "test.json", root / "results.json"


def output(*arguments: object) -> str:
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def compare(images: int, root: Path) -> None:
    truth, results = write_case(root, images)
    dataset = read_dataset(root)
    found = read_predictions(results, dataset, "test")
    command = ("-m", "bench", "score", "--data", root, "--predictions", results, "--json")
    contenders: dict[str, Callable[[], float | None]] = {
        "pycocotools, whole program": lambda: float(output("-c", PEER, truth, results).split()[-1]),
        "bench score, whole command": lambda: json.loads(output(*command))["ap"],
        "AP in a run, from arrays": lambda: Scoring(dataset.split("test"), 1, found, CAP).ap,
    }
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    answers = []
    for _ in range(REPEATS):
        for name, contender in contenders.items():
            start = time.perf_counter()
            answers.append(contender())
            seconds[name].append(time.perf_counter() - start)
    np.testing.assert_allclose(answers, answers[0], rtol=0, atol=1e-9)
    for name, times in seconds.items():
        low, middle, high = np.percentile(np.divide(next(iter(seconds.values())), times), [0, 50, 100])
        print(f"{images:>5} images  {name:<28}{np.median(times):7.2f} s  {middle:5.1f}x ({low:.1f} to {high:.1f})")


def main() -> None:
    for count in (400, 4000):
        with tempfile.TemporaryDirectory() as folder:
            compare(count, Path(folder))


if __name__ == "__main__":
    main()
