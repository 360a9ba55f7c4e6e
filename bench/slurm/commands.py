"""Asking Slurm what it has, and what it is doing. Neither needs its accounting."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.errors import InputError, suggest
from bench.slurm.options import minutes
from bench.store.keys import digest

WAIT_SECONDS = 60


@dataclass(frozen=True)
class Partition:
    name: str
    minutes: int | None  # its limit
    cpus: int  # this and the next are of its largest node
    memory_gb: float
    has_gpus: bool


def job_name(work: Path) -> str:
    """That of all the jobs of one output folder."""
    return f"bench-{digest(str(work.resolve()))[:8]}"


def _ask(*command: str) -> list[list[str]]:
    if not shutil.which(command[0]):
        raise OSError(f"there is no `{command[0]}` here")
    try:
        done = subprocess.run([*command, "--noheader"], capture_output=True, text=True, timeout=WAIT_SECONDS)
    except subprocess.TimeoutExpired:
        raise OSError(f"`{command[0]}` does not answer") from None
    if done.returncode:
        raise OSError(" ".join(done.stderr.split()))
    return [line.split("|") for line in done.stdout.splitlines()]


def find_partition(name: str | None) -> Partition:
    """The default one, or the first of those in `name`."""
    try:
        rows = _ask("sinfo", "--all", "--exact", "--format=%P|%l|%c|%m|%G")
    except OSError as error:
        raise InputError(
            f"--executor slurm: {error}. Run it on a cluster's login node; nothing runs here instead."
        ) from None
    names = [row[0].removesuffix("*") for row in rows]
    wanted = name.split(",")[0] if name else next((row[0][:-1] for row in rows if row[0].endswith("*")), None)
    nodes = [row for row, found in zip(rows, names, strict=True) if found == wanted]
    if not nodes:
        raise InputError(
            f"--partition: the cluster has no {repr(wanted) if wanted else 'default'}. {suggest(wanted, names)}"
        )
    cpus, megabytes = (max(int(re.sub(r"\D", "", row[column]) or 0) for row in nodes) for column in (2, 3))
    return Partition(
        name or str(wanted), minutes(nodes[0][1]), cpus, megabytes / 1024, any("gpu" in row[4] for row in nodes)
    )


def queue(work: Path) -> dict[str, str]:
    """The state of each of this folder's jobs that has not ended. Raises OSError if Slurm does not answer."""
    return {
        job: state for job, state in _ask("squeue", "--all", "--array", f"--name={job_name(work)}", "--format=%i|%T")
    }


def id_file(work: Path, key: str) -> Path:
    """Holds the id of a task's job, until a launcher has heard how it ended."""
    return work / "slurm" / "ids" / key
