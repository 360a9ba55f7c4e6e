import os

import pytest
from hypothesis import settings

from bench.data.generate import generate
from bench.data.read import read_dataset

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

# Processes that share cores slow each other several times over, so each of pytest-xdist's takes its own.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cpus, count = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    own = cpus[int(worker.removeprefix("gw")) :: count] or cpus
    os.sched_setaffinity(0, own)
    os.environ["OMP_NUM_THREADS"] = str(len(own))


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A small generated dataset. Tests that change it work on a copy."""
    root = tmp_path_factory.mktemp("data") / "scenes"
    generate(root, {"train": 16, "val": 4, "test": 8}, (160, 96), seed=0)
    return read_dataset(root)
