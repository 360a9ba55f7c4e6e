#!/usr/bin/env bash
# Checks and times the CUDA paths in under ten minutes. Usage: perf/gpu.sh DATASET OUT
# DATASET has train, val and test splits, with a few hundred training images or more.
set -uo pipefail
data=$1 out=$2 failed=0
mkdir -p "$out"

step() {
    echo "== $*"
    local start=$SECONDS
    "$@" || failed=1
    echo "   took $((SECONDS - start)) s"
}
run() { python -m bench run --device cuda --out "$out" "$@"; }

cat > "$out/full-size.yaml" <<'SUITE'
data: given-on-the-command-line
recipe: {base: efpnet-paper, epochs: 4, validate_every: 4}
seeds: 1
models: [rtdetr-r18, efpnet, rtdetr-r50]
SUITE

step python -m pytest -q --tb=short tests/test_cuda.py
step run --suite "$out/full-size.yaml" --data "$data"
step run --suite tib --data "$data" --smoke
step run --suite demo --jobs 4
step run --suite tib --only cost,speed

python - "$out" <<'PYTHON'
import json, pathlib, sys

for path in pathlib.Path(sys.argv[1]).glob("results/train/*.json"):
    record = json.loads(path.read_text())
    model = record["settings"]["model"]
    if not record["smoke"] and not record["settings"]["recipe"]["tiled"]:
        print(model["backbone"]["type"], model["neck"]["type"], f"{record['images_per_second']:.0f} images/s")
PYTHON
exit $failed
