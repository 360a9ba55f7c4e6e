"""Runs that fail, and launchers that are stopped or doubled. A module in a slot brings each fault about."""

import json
import os
import random
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support import bench, csv_rows, started, train_records, weights_of, write
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import bench as api
from bench.execute.division import Division
from bench.execute.machine import Machine
from bench.execute.quiet import Quiet
from bench.store.folder import RunFolder

RUN = ["run", "--suite", "s.yaml", "--device", "cpu", "--only", "train,infer,score"]
RECIPE = (
    "{base: crops, input_size: 64, epochs: 3, steps_per_epoch: 4, batch_size: 4, mined_frames: 2, validate_every: 2}"
)
FAULTY = """
import ctypes, errno, os, pathlib, random, time
import torch

def full(descriptor):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

class Up(torch.nn.Upsample):
    def __init__(self, fault):
        super().__init__(scale_factor=2)
        self.fault, self.steps = fault, 0

    def forward(self, x):
        self.steps += self.training
        fault = self.fault if self.steps == 7 and pathlib.Path("armed").exists() else None
        if fault == "memory":
            torch.empty(2**60, dtype=torch.uint8)
        if fault == "crash":
            ctypes.string_at(0)
        if fault == "disk":
            os.fsync = full
        if fault == "hang":
            pathlib.Path("hanging").touch()
            time.sleep(600)
        return super().forward(x) * (torch.nan if fault == "nan" else 1 + self.training * random.random() / 100)
"""
CAUSES = {
    "nan": "the loss is not finite at step 7; .* after step 6 of 12, in epoch 2",
    "memory": "out of memory. Lower batch_size .* after step 6 of 12, in epoch 2",
    "crash": "killed by SIGSEGV. It stopped after step [4-6] of 12",
    "disk": "the disk is full. .* after step 8 of 12",
}


def study(folder, scenes, rows, seeds=1, recipe=RECIPE):
    write(folder / "faulty.py", FAULTY)
    write(folder / "s.yaml", f"data: {scenes.root}\nrecipe: {recipe}\nseeds: {seeds}\nmodels: [{', '.join(rows)}]")
    return folder


def faulty(fault):
    return f"{{name: {fault}, base: rtdetr-nano, upsample: {{type: faulty.py:Up, fault: {fault}}}}}"


def standing(folder):
    return {run.name.partition(",")[0]: run for run in api.status(out=folder)[0].runs}


def ended(processes):
    """Waits for that. An orphan stays a zombie where no process reaps it."""

    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return any(not any(map(alive, processes)) or time.sleep(0.1) for _ in range(100))


def test_each_fault_is_a_gap_that_the_same_command_fills_from_the_last_checkpoint(scenes, tmp_path):
    study(tmp_path, scenes, [*map(faulty, CAUSES), "rtdetr-nano"])
    write(tmp_path / "armed", "")
    bench(*RUN, cwd=tmp_path, status=1)
    table, runs = tmp_path / "reports/s/comparison.csv", standing(tmp_path)
    assert [row["ap50"] == "" for row in csv_rows(table)] == [True] * 4 + [False]
    assert runs["rtdetr-nano"].status == "done"
    for fault, cause in CAUSES.items():
        assert runs[fault].status == "failed" and re.search(cause, runs[fault].detail)
        assert re.search(f"{fault}: Seed 0 failed: .*{cause}", table.with_suffix(".md").read_text().replace("\\", ""))
        assert re.search("Traceback|Segmentation fault", runs[fault].log.read_text())
    finished = train_records(tmp_path)

    (tmp_path / "armed").unlink()
    log = bench(*RUN, cwd=tmp_path).stderr
    assert log.count("resumes after epoch 1") == 4 and "epoch 1/3" not in log and "rtdetr-nano, seed" not in log
    assert all(row["ap50"] != "" for row in csv_rows(table)) and finished.items() < train_records(tmp_path).items()
    assert {record["settings"]["recipe"]["batch_size"] for record in train_records(tmp_path).values()} == {4}
    assert {path.name for path in tmp_path.glob("work_dirs/runs/*/*.pt")} == {"weights.pt"}
    events = EventAccumulator(str(next(tmp_path.glob("work_dirs/tensorboard/crash-seed-0-*")))).Reload()
    assert [[point.step for point in events.Scalars(tag)] for tag in ("train/loss", "val/ap50")] == [[1, 2, 3], [2, 3]]


def test_no_worker_outlives_a_killed_launcher_and_its_run_resumes_to_the_same_weights(scenes, tmp_path):
    whole, broken = (study(tmp_path / name, scenes, [faulty("hang")]) for name in ("whole", "broken"))
    write(broken / "armed", "")
    with started(*RUN, cwd=broken) as launcher:
        while not (broken / "hanging").exists():
            assert launcher.poll() is None
            time.sleep(0.05)
        workers = psutil.Process(launcher.pid).children(recursive=True)
        assert standing(broken)["hang"].status == "running"
        launcher.kill()
    assert workers and ended(workers) and standing(broken)["hang"].status == "stopped"
    (broken / "armed").unlink()
    assert "resumes after epoch 1" in bench(*RUN, cwd=broken).stderr
    bench(*RUN, cwd=whole)
    assert weights_of(broken) == weights_of(whole) != {}


def test_two_launchers_train_each_of_six_runs_once_and_neither_has_more_than_two_workers(scenes, tmp_path):
    study(tmp_path, scenes, ["rtdetr-nano", "efpnet-nano"], seeds=3)
    launchers, most = [started(*RUN, "--jobs", 2, cwd=tmp_path) for _ in range(2)], 0
    while running := [each for each in launchers if each.poll() is None]:
        most = max(most, *(len(psutil.Process(each.pid).children()) for each in running))
        time.sleep(0.2)
    logs = [each.communicate()[1] for each in launchers]
    epochs = re.findall(r"(.*: epoch \d)/3", "".join(logs))
    assert [each.returncode for each in launchers] == [0, 0] and most == 2 and all("epoch" in log for log in logs)
    assert len(epochs) == len(set(epochs)) == 6 * 3 and len(train_records(tmp_path)) == 6


def test_a_timing_waits_for_all_work_and_new_work_waits_for_it(tmp_path):
    quiet, order = Quiet(tmp_path), []

    def inside(context, name):
        with context():
            order.append(name)

    with ThreadPoolExecutor() as threads, quiet.working():
        assert quiet.is_busy
        for context, name in ((quiet.alone, "timing"), (quiet.working, "later work")):
            threads.submit(inside, context, name)
            time.sleep(0.3)
        order.append("work")
    assert order == ["work", "timing", "later work"] and not quiet.is_busy


def test_an_interrupted_command_divides_the_cores_as_it_did(tmp_path):
    machine = Machine(device="cpu", name="x", has_bf16=True, cores=((0,), (1,)))

    def division(runs, jobs=None):
        return Division(tmp_path / "s.json", machine, jobs, runs)

    with pytest.raises(KeyboardInterrupt), division("ab").kept(2):
        raise KeyboardInterrupt
    assert [each.slots_before() for each in (division("b"), division("c"), division("b", jobs=1))] == [2, None, None]
    with division("b").kept(2):
        pass
    assert division("b").slots_before() is None


def test_too_little_disk_is_refused_before_anything_starts(scenes, tmp_path, monkeypatch):
    study(tmp_path, scenes, ["rtdetr-r50"])
    usage = shutil.disk_usage(tmp_path)._replace(free=10**9)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage)
    with pytest.raises(api.InputError, match=r"need about 1\.8\d GB, and 1\.00 GB are free"):
        api.run(tmp_path / "s.yaml", out=tmp_path, device="cpu", quiet=True)
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--executor slurm", "nothing runs here instead"),
        ("--executor slurn", "Did you mean 'slurm'"),
        ("--partition gpu", "Add --executor slurm"),
        ("--executor slurm --time soon", "is not a time"),
        ("--executor slurm --gpus 4", "one GPU at most"),
        ("--executor slurm --slurm time=5", "is set by --time"),
    ],
)
def test_slurm_is_never_local_in_silence(options, message, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert message in bench("run", "--suite", "demo", *options.split(), cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(("model", "steps"), [("efpnet-nano", 12), ("yolov8n", 12), ("faster-rcnn", 1)])
def test_ten_kills_at_random_moments_change_no_weight(model, steps, scenes, tmp_path):
    base = "crops, mined_frames: 2" if model == "efpnet-nano" else "efpnet-paper"
    recipe = f"{{base: {base}, input_size: 64, epochs: 40, steps_per_epoch: {steps}, batch_size: 2, validate_every: 9}}"
    whole, broken = (study(tmp_path / name, scenes, [model], recipe=recipe) for name in ("whole", "broken"))
    bench(*RUN, cwd=whole)
    (record,), chance, places = train_records(whole).values(), random.Random(0), []
    for number in [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL] * 2:
        with started(*RUN, cwd=broken, start_new_session=True) as launcher:
            next(line for line in launcher.stderr if "epoch" in line)
            time.sleep(chance.uniform(0, record["seconds"] / 8))
            workers = psutil.Process(launcher.pid).children(recursive=True)
            chance.choice([os.kill, os.killpg])(launcher.pid, number)
            assert "Traceback" not in launcher.stderr.read()
        assert launcher.returncode == (-number if number == signal.SIGKILL else 130) and ended(workers)
        places.append(json.loads(RunFolder(broken / "work_dirs/runs" / record["key"]).state.read_text())["step"])
    print(f"\n{model} was killed after steps {places} of {record['steps']}")
    assert "resumes" in bench(*RUN, cwd=broken).stderr
    assert weights_of(broken) == weights_of(whole) and train_records(broken)[record["key"]]["bit_exact"]
    assert not list(broken.glob("work_dirs/runs/*/.*.pt"))
