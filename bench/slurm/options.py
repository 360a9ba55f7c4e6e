"""What a user asks of Slurm."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from bench.errors import InputError

# Options of sbatch that other options, or the executor itself, decide.
TAKEN = {
    **{"partition": "--partition", "time": "--time", "gres": "--gpus", "cpus-per-task": "--cpus", "array": "--jobs"},
    **dict.fromkeys(("job-name", "output", "error", "nodes", "ntasks", "no-requeue", "wait")),
}


@dataclass(frozen=True, kw_only=True)
class Slurm:
    """The options of `--executor slurm`. Each applies to one job, and None leaves it to the defaults."""

    partition: str | None = None
    time: str | int | None = None  # minutes, or as Slurm writes it: 4:00:00, 2-00:00:00
    gpus: str | int | None = None  # 0, 1, or a type such as a100:1
    cpus: int | None = None
    extra: Mapping[str, str | bool] = field(default_factory=dict)  # other options of sbatch, such as account

    def __post_init__(self) -> None:
        if self.time is not None and not minutes(str(self.time)):
            raise InputError(f"--time: '{self.time}' is not a time. Write minutes, 4:00:00 or 2-00:00:00.")
        if self.gpus is not None and not re.fullmatch(r"0|1|[A-Za-z0-9][\w.-]*:1|[A-Za-z][\w.-]*", str(self.gpus)):
            raise InputError(f"--gpus: a run takes one GPU at most, not '{self.gpus}'. Write 0, 1 or a100:1.")
        if self.cpus is not None and self.cpus < 1:
            raise InputError(f"--cpus: must be 1 or more, not {self.cpus}.")
        for name, value in {"partition": self.partition or "", **self.extra}.items():
            if not re.fullmatch(r"[a-z][a-z_-]*", name) or not str(value).isprintable():
                raise InputError(f"--slurm: {name!r} and {value!r} are not an option of sbatch and one line for it.")
        for name in {name.replace("_", "-") for name in self.extra} & TAKEN.keys():
            raise InputError(f"--slurm: {name} is set by {TAKEN[name] or 'the executor'}.")


def minutes(text: str) -> int | None:
    """Of a time in any of Slurm's forms, rounded up."""
    if not (match := re.fullmatch(r"(?:([0-9]+)-)?([0-9]+(?::[0-9]+){0,2})", text.strip())):
        return None
    parts = list(map(int, match[2].split(":")))
    units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
    return 1440 * int(match[1] or 0) + math.ceil(sum(n * unit for n, unit in zip(parts, units, strict=False)) / 60)


def parse_extra(assignments: Iterable[str]) -> dict[str, str | bool]:
    """The `OPTION=VALUE` texts of `--slurm`. One with no value is a flag."""
    parts = (assignment.partition("=") for assignment in assignments)
    return {name.strip().lstrip("-"): value.strip() if equals else True for name, equals, value in parts}
