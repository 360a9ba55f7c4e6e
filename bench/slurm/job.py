"""What runs on a compute node."""

from dataclasses import dataclass, replace

from submitit.helpers import DelayedSubmission

from bench.errors import InputError
from bench.execute.machine import Machine, find_machine
from bench.execute.pool import Pool, as_failure
from bench.execute.tasks import Message, Task
from bench.store.records import Hardware

MAX_STALLS = 3
STALLED = f"it saved nothing in {MAX_STALLS} turns on the cluster. Raise --time above the length of an epoch"


@dataclass
class Job:
    """One task, in a worker as on any machine. With no task, it says what the node has."""

    task: Task | None
    device: str
    cpus: int
    hardware: Hardware | None = None  # that it must be on
    stalls: int = 0  # the turns in a row that saved nothing
    saved: object = None

    def __call__(self) -> Message:
        try:
            node = find_machine(self.device)
        except InputError as error:
            return Message("failed", str(error))
        # Where Slurm does not bind a job, it sees every core and GPU of the node.
        machine: Machine = replace(node, cores=node.cores[: self.cpus], gpus=node.gpus[:1], is_allocation=True)
        if self.task is None:
            return Message("done", machine)
        if self.hardware not in (None, machine.whole.hardware):
            return Message(
                "failed",
                f"it landed on {machine.whole.hardware}, and the table's speeds are of {self.hardware}. Choose one "
                "kind of node, with --gpus TYPE or --slurm constraint=NAME",
            )
        self.saved = self._saved()
        with Pool([replace(machine.whole, cpus=node.whole.cpus)]) as pool:
            for _, message in pool.run([self.task]):
                if message.kind == "line":
                    print(message.value, flush=True)
        return message

    def _saved(self) -> object:
        files = self.task.folder.path.glob("[!.]*") if self.task and self.task.folder else ()
        return sorted((path.name, path.stat().st_mtime_ns) for path in files if path.suffix in (".pt", ".npz"))

    def checkpoint(self) -> DelayedSubmission | None:
        """submitit calls this shortly before the time limit, and requeues what it returns."""
        stalls = self.stalls + 1 if self._saved() == self.saved else 0
        if stalls < MAX_STALLS:
            return DelayedSubmission(replace(self, stalls=stalls))
        if self.task:
            as_failure(self.task, Message("failed", STALLED))
        return None
