import contextlib
import io
import os
import pickle
import signal
from unittest.mock import MagicMock

import psutil
import pytest
from rich.console import Console

from bench.execute.jobs import Count
from bench.execute.machine import Machine, find_machine
from bench.execute.pool import Pool, _Worker
from bench.execute.progress import shown
from bench.execute.tasks import Message, Task
from bench.store.folder import RunFolder
from bench.suite.models import resolve_model


def test_places_have_their_own_physical_cores_and_share_out_the_gpus():
    cores = ((0, 4), (1, 5), (2, 6), (3, 7))
    places = Machine(device="cpu", name="x", has_bf16=True, cores=cores).places(2)
    assert [(p.cpus, p.hardware.threads, p.gpu) for p in places] == [((0, 4, 1, 5), 2, ""), ((2, 6, 3, 7), 2, "")]
    gpus = Machine(device="cuda", name="x", has_bf16=True, cores=cores, gpus=("3", "5"))
    assert [place.gpu for place in gpus.places(3)] == ["3", "5", "3"] and gpus.capacity(memory_gb=1) == 2


def test_a_killed_worker_fails_its_task_alone_and_none_is_left(tmp_path):
    place, before = find_machine("cpu").whole, set(psutil.Process().children())
    count = Count(name="", model=resolve_model("rtdetr-nano"), size=(64, 64))
    ends = []
    with Pool([place]) as pool:
        for index, message in pool.run([Task("", "count", (count,), tmp_path / "log")] * 2):
            if message.kind != "started":
                ends.append(message.kind)
            elif index == 0:
                while not (workers := set(psutil.Process().children()) - before):
                    pass
                os.kill(workers.pop().pid, signal.SIGKILL)
    assert ends == ["failed", "done"] and set(psutil.Process().children()) == before


def test_a_process_that_has_run_a_users_code_trains_no_other_row(tmp_path):
    def worker_after(code):
        task = Task("", "idle", (), tmp_path / "log", folder=RunFolder(tmp_path), code=code)
        list(worker.perform(task, contextlib.nullcontext))
        return len(starts)

    worker, starts = _Worker(find_machine("cpu").whole), []
    answers = io.BytesIO(pickle.dumps(Message("done")) * 5)

    def start():
        starts.append(MagicMock(stdout=answers))
        worker.process = starts[-1]
        return worker.process

    worker._start = start
    assert [worker_after(code) for code in ("", "a", "a", "", "")] == [1, 1, 1, 2, 2]


@pytest.mark.parametrize(("effort", "seconds"), [(1, 50), (4, 20)])
def test_the_time_left_is_for_the_whole_suite_less_what_was_resumed(effort, seconds, tmp_path, monkeypatch):
    now, output = [0], io.StringIO()
    monkeypatch.setattr("bench.execute.progress.time", type("Clock", (), {"monotonic": lambda: now[0]}))

    def messages():
        yield from ((0, Message("started")), (0, Message("resumed", 50)))
        now[0] = 10
        yield from ((0, Message("progress", 25)), (0, Message("line", "epoch 3/4")))

    tasks = [Task(name, "carry_out", (), tmp_path, work=100, effort=each) for name, each in (("a", effort), ("b", 1))]
    list(shown("Runs", tasks, messages(), Console(file=output, force_terminal=False)))
    assert output.getvalue() == f"Runs\na: epoch 3/4  ({seconds} s left)\n"
