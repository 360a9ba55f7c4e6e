"""On the real one-node Slurm that cluster.sh starts: `tox -e slurm`."""

import subprocess
import time

import pytest
from support import bench, csv_rows, started, weights_of, write

import bench as api

pytestmark = pytest.mark.slurm
RUN = ["run", "--suite", "s.yaml", "--jobs", 2]
SLURM = [*RUN, "--executor", "slurm"]
# Its steps are slow on the cluster alone, so that a run outlasts its time limit there and changes no weight.
SLOW = """
import os, time, torch

class Up(torch.nn.Upsample):
    def __init__(self):
        super().__init__(scale_factor=2)

    def forward(self, x):
        time.sleep(1.5 * (self.training and "SLURM_JOB_ID" in os.environ))
        return super().forward(x)
"""


def study(folder, scenes, rows):
    recipe = "{base: crops, input_size: 64, epochs: 20, steps_per_epoch: 2, batch_size: 4, mined_frames: 2}"
    write(folder / "slow.py", SLOW)
    write(folder / "s.yaml", f"data: {scenes.root}\nrecipe: {recipe}\nseeds: 1\nmodels: [{rows}]")
    return folder


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_a_suite_with_a_requeue_and_a_new_launcher_gives_the_local_figures(scenes, tmp_path):
    rows = "{name: slow, base: rtdetr-nano, upsample: slow.py:Up}, efpnet-nano, csce-detr-nano, yolov8n"
    local, cluster = (study(tmp_path / name, scenes, rows) for name in ("local", "the cluster's"))
    options = [*SLURM, "--time", "0:02:00", "--partition", "main", "--slurm", "comment=a b; c"]
    assert "4 runs to do" in bench(*options, "--plan", cwd=cluster).stdout and not slurm("squeue", "-h")
    with started(*options, cwd=cluster) as first:
        next(line for line in first.stderr if "slow, seed 0: epoch" in line)
        first.kill()
    (suite,) = api.status(out=cluster)
    assert suite.counts["running"] == 2 and suite.counts["queued"] > 0 and suite.runs[0].job
    arrays, most = set(), 0
    with started(*options, cwd=cluster) as second:
        while second.poll() is None:
            jobs = [job.split(",") for job in slurm("squeue", "-hr", "--format=%i,%T") if "_" in job]
            arrays |= {job.partition("_")[0] for job, _ in jobs}
            most = max(most, sum(state == "RUNNING" for _, state in jobs))
            time.sleep(1)
        log = second.stderr.read()
    assert second.returncode == 0 and "that Slurm already has" in log and (len(arrays), most) == (1, 2), log
    output = (cluster / f"work_dirs/slurm/jobs/{suite.runs[0].job}_0_log.out").read_text()
    assert "this job is timed-out" in output and "Requeued job" in output and "resumes after epoch" in output

    bench(*RUN, "--jobs", 99, cwd=local)  # so that each run has one thread, as a job has
    assert weights_of(cluster) == weights_of(local) and len(weights_of(local)) == 4
    for theirs, ours in zip(*(csv_rows(each / "reports/s/comparison.csv") for each in (cluster, local)), strict=True):
        assert all(theirs[name] == ours[name] for name in ("ap50", "ap", "precision", "recall", "gflops"))
        assert float(theirs["fps"]) > 0 and theirs["hardware"].endswith("1 thread")


def test_a_cancelled_job_is_a_gap_and_the_others_go_on(scenes, tmp_path):
    study(tmp_path, scenes, "{name: slow, base: rtdetr-nano, upsample: slow.py:Up}, rtdetr-nano")
    with started(*SLURM, "--only", "train,infer,score", cwd=tmp_path) as launcher:
        next(line for line in launcher.stderr if "slow, seed 0: epoch" in line)
        slurm("scancel", api.status(out=tmp_path)[0].runs[0].job)
        log = launcher.stderr.read()
    assert launcher.returncode == 1 and "was cancelled or killed" in log
    assert [run.status for run in api.status(out=tmp_path)[0].runs] == ["failed", "done"]
    assert list(tmp_path.glob("work_dirs/runs/*/last.pt"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--partition", "mian"], "Did you mean 'main'"),
        (["--gpus", "a100"], "Invalid generic resource"),
        (["--cpus", 64], "the largest node of main has 4"),
        (["--time", "3:00:00"], "allows 120 minutes"),
    ],
)
def test_what_the_cluster_lacks_is_an_error(options, message, scenes, tmp_path):
    assert message in bench(*SLURM, *options, cwd=study(tmp_path, scenes, "rtdetr-nano"), status=2).stderr
