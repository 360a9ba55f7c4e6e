"""The audit's time and memory, and training's memory, on a dataset and on one ten times as large.

    python perf/audit.py DATASET

The large one is ten different crops of each image, as new JPEG files with YOLO labels. It is audited in the original's
splits, and as one folder whose splits have to be made.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from bench.data.dataset import Frame
from bench.data.images import decode_frame
from bench.data.read import read_dataset

COPIES = 10
# A pass over 19,200 images, so that the large cache is read too.
SUITE = """
data: {name: any}
recipe: {base: efpnet-paper, input_size: 192, epochs: 1, steps_per_epoch: 1200, batch_size: 16}
seeds: 1
models: [rtdetr-nano]
"""


def write_crops(frame: Frame, folder: Path, number: int) -> None:
    random, pixels = np.random.default_rng(number), decode_frame(frame)[..., ::-1]
    for copy in range(COPIES):
        low, high = random.uniform(0, 0.15, 2), random.uniform(0.85, 1, 2)
        (left, top), (right, bottom) = (np.array([low, high]) * [frame.width, frame.height]).astype(int)
        name = f"{copy}-{number:06}"
        crop = cv2.resize(pixels[top:bottom, left:right], (frame.width, frame.height))
        cv2.imwrite(str(folder / f"{name}.jpg"), crop, [cv2.IMWRITE_JPEG_QUALITY, 90])
        centres = frame.boxes[:, :2] + frame.boxes[:, 2:] / 2 - [left, top]
        rows = np.c_[centres, frame.boxes[:, 2:]] / np.tile([right - left, bottom - top], 2)
        (folder / f"{name}.txt").write_text("".join("0 {} {} {} {}\n".format(*row) for row in rows))


def enlarge(source: Path, root: Path) -> None:
    frames = [(name, frame) for name, split in read_dataset(source).splits.items() for frame in split.frames]
    for name in dict(frames):
        (root / "split" / name).mkdir(parents=True)
    with ThreadPoolExecutor() as threads:
        jobs = [threads.submit(write_crops, f, root / "split" / name, n) for n, (name, f) in enumerate(frames)]
        for job in jobs:
            job.result()
    (root / "unsplit").mkdir()
    for path in (root / "split").glob("*/*"):
        os.link(path, root / "unsplit" / path.name)


def measure(title: str, *arguments: object) -> None:
    """The time of a command, and the peak resident memory of its largest process."""
    start, command = time.perf_counter(), [sys.executable, "-m", "bench", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    print(f"{title:<44}{time.perf_counter() - start:7.1f} s{usage.ru_maxrss / 1024:8,.0f} MiB", flush=True)


def main(source: Path, scratch: Path) -> None:
    enlarge(source, scratch)
    (scratch / "suite.yaml").write_text(SUITE)
    cases = {"as given": source, f"x{COPIES}": scratch / "split", f"x{COPIES}, splits made": scratch / "unsplit"}
    for name, root in cases.items():
        for attempt in ("first", "again"):
            measure(f"audit, {name}, {attempt}", "data", root, "--out", scratch / "out" / name)
    for name, root in list(cases.items())[:2]:
        options = ("--suite", scratch / "suite.yaml", "--only", "train", "--device", "cpu")
        measure(f"training, {name}", "run", *options, "--data", root, "--out", scratch / "out" / name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
