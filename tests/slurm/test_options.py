import pytest

from bench.errors import InputError
from bench.execute.tasks import Task
from bench.slurm.job import MAX_STALLS, Job
from bench.slurm.options import Slurm, minutes, parse_extra
from bench.store.folder import RunFolder
from bench.store.state import RunState


def test_times_are_read_as_sbatch_reads_them():
    forms = {"90": 90, "90:30": 91, "4:00:00": 240, "2-12": 3600, "2-0:30": 2910, "1-00:00:01": 1441, "infinite": None}
    assert {text: minutes(text) for text in forms} == forms


def test_a_value_cannot_add_a_line_to_the_job_script():
    assert parse_extra(["--account = lab", "exclusive"]) == {"account": "lab", "exclusive": True}
    with pytest.raises(InputError, match="one line"):
        Slurm(extra={"comment": "x\necho"})


def test_a_job_is_requeued_while_it_saves_and_gives_up_when_it_does_not(tmp_path):
    folder = RunFolder(tmp_path)
    job, turns = Job(Task("", "carry_out", (), tmp_path, folder=folder), "cpu", 1), 0
    while job:
        job.saved, turns = job._saved(), turns + 1
        if turns <= 5:
            (tmp_path / f"{turns}.pt").touch()
        job = (again := job.checkpoint()) and again.function
    assert turns == 5 + MAX_STALLS and "Raise --time" in RunState.of(folder).failure
