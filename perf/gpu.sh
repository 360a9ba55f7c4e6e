#!/usr/bin/env bash
# Checks and times the CUDA paths. Usage: perf/gpu.sh DATASET OUT [STEP...]
# DATASET has train, val and test splits, with at least 400, 100 and 150 images. `peers` needs Ultralytics.
# By default the steps are tests and peers, which are cut off so as to end within ten minutes.
# The others are demo, gate, tib, csce and speed.
set -uo pipefail
data=$1 out=$2 chosen=${*:3} failed=0
mkdir -p "$out"

step() {
    [[ " ${chosen:-tests peers} " == *" $1 "* ]] || return 0
    shift
    echo "== $*"
    local start=$SECONDS
    "$@" 2>&1 | tee -a "$out/gpu.log" || failed=1
    echo "   took $((SECONDS - start)) s"
}
run() { python -m bench run --device cuda --out "$out" "$@"; }

python -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "There is no GPU.")' || exit 2
step tests timeout 200 python -m pytest -q --tb=short --numprocesses 4 tests/test_cuda.py
step peers timeout --signal INT 380 python perf/peers.py "$data" --device cuda --only rtdetr-r18 --share 0.5
step demo run --suite demo --jobs 4
step gate python -m bench check --suite tests/gate/suite.yaml --baseline tests/gate/baseline.json --only cost,score --out "$out"
step tib run --suite tib --data "$data" --smoke
step csce run --suite drone-detection-v2 --table comparison --data "$data" --smoke
step speed run --suite tib --only speed
step speed run --suite drone-detection-v2 --only speed
exit $failed
