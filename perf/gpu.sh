#!/usr/bin/env bash
# Checks and times the CUDA paths. Usage: perf/gpu.sh DATASET OUT [STEP...]
# DATASET has train, val and test splits, with a few hundred training images or more.
# The steps are tests, training, demo, gate, tib, csce and speed; by default all. Each is meant to take a few minutes.
set -uo pipefail
data=$1 out=$2 chosen=${*:3} failed=0
mkdir -p "$out"

step() {
    [[ -z $chosen || " $chosen " == *" $1 "* ]] || return 0
    shift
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

step tests python -m pytest -q --tb=short tests/test_cuda.py
step training run --suite "$out/full-size.yaml" --data "$data"
step demo run --suite demo --jobs 4
step gate python -m bench check --suite tests/gate/suite.yaml --baseline tests/gate/baseline.json --only cost,score --out "$out"
step tib run --suite tib --data "$data" --smoke
step csce run --suite drone-detection-v2 --table comparison --data "$data" --smoke
step speed run --suite tib --only speed
step speed run --suite drone-detection-v2 --only speed

python - "$out" <<'PYTHON'
import json, pathlib, sys

for path in pathlib.Path(sys.argv[1]).glob("results/train/*.json"):
    record = json.loads(path.read_text())
    model = record["settings"]["model"]
    if not record["smoke"] and not record["settings"]["recipe"]["tiled"]:
        print(model["backbone"]["type"], model["neck"]["type"], f"{record['images_per_second']:.0f} images/s")
PYTHON
exit $failed
