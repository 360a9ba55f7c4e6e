"""Our detector on one file after another, saying when each lap ends: `RUNTIME DATA OUT DEVICE`."""

import itertools
import sys
from pathlib import Path

import bench

runtime, data, out, device = sys.argv[1:]
detector = bench.load_detector("suite", out=out, threshold=0.25, runtime=runtime, device=device)
for _ in itertools.count():
    for path in sorted(Path(data).glob("images/test/*")):
        detector(path)
    print("lap ends", flush=True)
