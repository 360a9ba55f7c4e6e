"""Submitting tasks as a job array, or finding the jobs that an earlier launcher submitted."""

import contextlib
import math
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import submitit
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError
from submitit.core.utils import FailedJobError, FailedSubmissionError

from bench.errors import InputError, RunError
from bench.execute.machine import MAX_THREADS_PER_GPU, Machine, check_device, find_machine
from bench.execute.tasks import Message, Task
from bench.files import write_text
from bench.slurm.commands import Partition, find_partition, id_file, job_name, queue
from bench.slurm.job import Job
from bench.slurm.options import Slurm, minutes
from bench.slurm.watching import ending, watch
from bench.store.keys import digest

USUAL_MINUTES, SHORT_MINUTES = 240, 60
GPU_JOB_MEMORY_GB, TIMING_MEMORY_GB = 32, 16
MAX_REQUEUES = 1000  # a job that makes no progress gives up long before
WARNING_SECONDS = 20  # there is nothing to save; Slurm may send it up to a minute earlier
MACHINE = TypeAdapter(Machine)


@dataclass(frozen=True, kw_only=True)
class Cluster:
    work: Path
    options: Slurm
    partition: Partition
    device: str  # cpu or cuda
    announce: Callable[[str], None]

    @classmethod
    def open(cls, options: Slurm, device: str, work: Path, announce: Callable[[str], None]) -> Cluster:
        """With `auto`, jobs get a GPU if the partition has any."""
        check_device(device)
        gpus, partition = options.gpus, find_partition(options.partition)
        asked = None if gpus is None else "cpu" if str(gpus) == "0" else "cuda"
        if ":" in device or (asked and device not in ("auto", asked)):
            raise InputError(f"--device: with Slurm it is auto, cpu or cuda, and agrees with --gpus. It is {device}.")
        device = asked or {"auto": "cuda" if partition.has_gpus else "cpu"}.get(device, device)
        # Most clusters accept such a job, and leave it in the queue for ever.
        if (minutes(str(options.time)) or 0) > (partition.minutes or math.inf):
            raise InputError(f"--time: {partition.name} allows {partition.minutes} minutes. A longer run is requeued.")
        if (options.cpus or 0) > partition.cpus:
            raise InputError(f"--cpus: the largest node of {partition.name} has {partition.cpus}.")
        return cls(work=work, options=options, partition=partition, device=device, announce=announce)

    @property
    def cpus(self) -> int:
        return self.options.cpus or (min(MAX_THREADS_PER_GPU, self.partition.cpus) if self.device == "cuda" else 1)

    @property
    def _resources(self) -> dict[str, Any]:
        """What decides the hardware of a job."""
        kind = str(self.options.gpus or "1").removesuffix(":1")
        gres = {"gres": "gpu:1" if kind == "1" else f"gpu:{kind}:1"} if self.device == "cuda" else {}
        return {"partition": self.partition.name, "cpus_per_task": self.cpus, **gres}

    @property
    def _node_file(self) -> Path:
        return self.work / "slurm" / f"node-{digest([self._resources, dict(self.options.extra)])}.json"

    @property
    def known_node(self) -> Machine | None:
        with contextlib.suppress(OSError, ValidationError):
            return MACHINE.validate_json(self._node_file.read_bytes())
        return None

    @property
    def likely_node(self) -> Machine:
        """For a plan, which submits nothing."""
        cores, here = tuple((n,) for n in range(self.cpus)), replace(find_machine("cpu"), is_allocation=True)
        gpu = {"device": "cuda", "name": "a GPU", "has_bf16": True, "gpus": ("0",)} if self.device == "cuda" else {}
        return self.known_node or replace(here, cores=cores, **gpu)  # type: ignore[arg-type]

    def find_node(self) -> Machine:
        """Keys hold the precision and the hardware, which a login node cannot know. One short job finds out."""
        self.announce(f"Asking a node of {self.partition.name} what it has")
        task = Task("the node", "count", (), self.work / "slurm", key=self._node_file.stem)
        *_, (_, message) = self._follow([task], [Job(None, self.device, self.cpus)], 1, 4, SHORT_MINUTES // 6)
        if message.kind != "done":
            raise RunError(f"A first job on {self.partition.name} failed: {message.value}")
        write_text(self._node_file, MACHINE.dump_json(message.value).decode())
        return message.value

    def run(self, tasks: Sequence[Task], at_once: int, memory_gb: float) -> Iterator[tuple[int, Message]]:
        """Tasks that need a folder after another go in a second array, and so hold no node while they wait."""
        firsts = {task.folder: index for index, task in reversed(list(enumerate(tasks)))}.values()
        memory_gb = GPU_JOB_MEMORY_GB if self.device == "cuda" else 1.5 * memory_gb
        for wave in (sorted(firsts), sorted(set(range(len(tasks))) - set(firsts))):
            chosen = [tasks[index] for index in wave]
            jobs = [Job(task, self.device, self.cpus) for task in chosen]
            for index, message in self._follow(chosen, jobs, at_once, memory_gb) if wave else ():
                yield wave[index], message

    def run_alone(self, tasks: Sequence[Task]) -> Iterator[tuple[int, Message]]:
        """On a node that runs nothing else."""
        jobs = [Job(task, self.device, self.cpus, self.likely_node.whole.hardware) for task in tasks]
        for index, message in self._follow(tasks, jobs, 1, TIMING_MEMORY_GB, exclusive=True):
            if message.kind == "failed":
                self._node_file.unlink(missing_ok=True)  # the nodes may have changed
            yield index, message

    def _follow(
        self,
        tasks: Sequence[Task],
        jobs: Sequence[Job],
        at_once: int,
        memory_gb: float,
        most_minutes: float = math.inf,
        **more: Any,
    ) -> Iterator[tuple[int, Message]]:
        usual = min(USUAL_MINUTES, self.partition.minutes or USUAL_MINUTES)
        time = min(most_minutes, minutes(str(self.options.time or usual)) or usual)
        # A cluster that does not count memory gives each node 1 MB.
        if memory_gb < self.partition.memory_gb and not any(name.startswith("mem") for name in self.options.extra):
            more["mem"] = f"{math.ceil(memory_gb)}G"
        (self.work / "slurm").mkdir(parents=True, exist_ok=True)
        with FileLock(self.work / "slurm" / ".lock"):
            ids = self._earlier(tasks)
            if ids:
                self.announce(f"Following {len(ids)} job{'s' * (len(ids) > 1)} that Slurm already has")
            if new := [index for index in range(len(tasks)) if index not in ids]:
                if ids and len(tasks) > at_once:  # or the two arrays together would pass the cap
                    more["dependency"] = ":".join(["afterany", *{job.partition("_")[0] for job in ids.values()}])
                submitted = self._submit(
                    [jobs[index] for index in new], array_parallelism=at_once, time=int(time), **more
                )
                for index, job in zip(new, submitted, strict=True):
                    ids[index] = job
                    write_text(id_file(self.work, tasks[index].key), job)
        return watch(self.work, tasks, ids, self.announce)

    def _earlier(self, tasks: Sequence[Task]) -> dict[int, str]:
        """The jobs that are still queued, and those whose result no launcher has taken."""
        try:
            queued = queue(self.work)
        except OSError as error:
            raise RunError(f"Slurm does not say which jobs it has: {error}. Try again.") from None
        ids = {
            index: path.read_text()
            for index, task in enumerate(tasks)
            if (path := id_file(self.work, task.key)).exists()
        }

        def stands(task: Task, job: str) -> bool:
            ended = ending(self.work, job)
            return (ended.kind == "done" and not _has_work_left(task)) if ended else job in queued

        return {index: job for index, job in ids.items() if stands(tasks[index], job)}

    def _submit(self, jobs: Sequence[Job], **parameters: Any) -> list[str]:
        # -P: a `bench` or `models` folder in the user's project must not shadow ours.
        python, name = f"{shlex.quote(sys.executable)} -P", job_name(self.work)
        executor = submitit.SlurmExecutor(self.work / "slurm" / "jobs", MAX_REQUEUES, python=python)
        extra = {option.replace("-", "_"): value for option, value in self.options.extra.items()}
        executor.update_parameters(
            job_name=name,
            signal_delay_s=WARNING_SECONDS,
            stderr_to_stdout=True,
            wckey=None,
            additional_parameters={"requeue": True, "ntasks": 1, **extra},
            srun_args=[f"--cpus-per-task={self.cpus}"],
            **self._resources,
            **parameters,
        )
        # Inside a job, Slurm's variables would describe it to the new ones. These say where the cluster is, and whose.
        settings = {name: value for name, value in os.environ.items() if name.startswith(("SLURM_CONF", "SBATCH_"))}
        try:
            with submitit.helpers.clean_env():
                os.environ.update(settings)
                ids = [job.job_id for job in executor.submit_array(jobs)]
        except (FailedJobError, FailedSubmissionError) as error:
            raise InputError(f"--executor slurm: sbatch refused the jobs: {' '.join(str(error).split())}") from None
        self.announce(
            f"Submitted as {ids[0].partition('_')[0]}. Jobs go on if this ends; `scancel -n {name}` stops them."
        )
        return ids


def _has_work_left(task: Task) -> bool:
    """A run may have ended since the plan was made, or have lost its files since it ended."""
    if task.function != "carry_out":
        return False
    run, stages = task.arguments
    return bool(run.todo(stages))
