"""What `bench run` and `bench.run` share: from options to a plan, on this machine or a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from filelock import FileLock
from rich.console import Console

from bench.errors import InputError, suggest
from bench.execute.launch import Failure, launch
from bench.execute.machine import Machine, find_machine
from bench.execute.plan import Plan
from bench.report.write import Report, write_report
from bench.slurm.options import Slurm
from bench.store.records import Store

if TYPE_CHECKING:
    from bench.slurm.cluster import Cluster

EXECUTORS = ("local", "slurm")


@dataclass(frozen=True)
class Executor:
    device: str
    cluster: Cluster | None
    output: Console

    @classmethod
    def choose(cls, name: str, options: Slurm | None, device: str, store: Store, output: Console) -> Executor:
        if name not in EXECUTORS:
            raise InputError(f"--executor: there is no '{name}'. {suggest(name, EXECUTORS)}")
        if name == "local":
            if options not in (None, Slurm()):
                raise InputError(
                    "--partition, --time, --gpus, --cpus and --slurm are for a cluster. Add --executor slurm."
                )
            return cls(device, None, output)
        from bench.slurm.cluster import Cluster

        return cls(device, Cluster.open(options or Slurm(), device, store.work, output.print), output)

    @property
    def machine(self) -> Machine:
        return self.cluster.likely_node if self.cluster else find_machine(self.device)

    def carry_out(self, plan_on: Callable[[Machine], Plan]) -> tuple[Report, list[Failure]]:
        plan = plan_on(self.machine)  # bad input is refused before anything waits in a queue
        if self.cluster and not self.cluster.known_node:
            plan = plan_on(self.cluster.find_node())
        failures = launch(plan, self.output, cluster=self.cluster)
        with FileLock(plan.store.work / "locks" / "report"):  # two launchers of one suite end together
            return write_report(plan.store, plan.lock.suite), failures
