"""What Ultralytics reaches from scratch in so many minutes, at each input size: `tox -e race -- DATASET`."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from sample import write_sample

import bench
from bench.allocator import ALLOCATOR
from bench.data.read import read_dataset
from bench.execute.machine import find_machine

CONTENDER = Path(__file__).with_name("contenders") / "with_ultralytics.py"
FOLDER = Path(__file__).resolve().parents[1] / "work_dirs/race"  # the last race's weights and boxes stay here


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="with train, val and test splits")
    parser.add_argument("--model", default="yolov8n.yaml")
    parser.add_argument("--sizes", nargs="+", type=int, default=[480, 640])
    parser.add_argument("--minutes", type=float, default=30)
    given, machine = parser.parse_args(), find_machine("cpu")
    variant = "bf16" if machine.has_bf16 else "shipped"
    environment = os.environ | ALLOCATOR | {"OMP_NUM_THREADS": str(machine.whole.hardware.threads)}
    counts = {name: len(split) for name, split in read_dataset(given.dataset).splits.items()}
    print(f"{given.model}, {variant}, {given.minutes:g} minutes on {machine.whole.hardware}", flush=True)
    shutil.rmtree(FOLDER, ignore_errors=True)
    write_sample(given.dataset, data := FOLDER / "data", counts)
    for size in given.sizes:
        out = FOLDER / str(size)
        arguments = (CONTENDER, "race", given.model, variant, data, out, "cpu", size, given.minutes)
        subprocess.run([sys.executable, *map(str, arguments)], env=environment, stdout=sys.stderr, check=True)
        line = f"{size} px: {len((out / variant / 'results.csv').read_text().splitlines()) - 1} epochs"
        for split in ("val", "test"):
            scores = bench.score(data, out / f"{split}.json", split=split, first_category=0)
            line += f", {split} AP50 {scores['ap50']:.1f} and AP {scores['ap']:.1f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
