"""Benchmarks and ablations of small-drone detectors."""

import importlib
from typing import TYPE_CHECKING, Any

from bench.errors import InputError, RunError

if TYPE_CHECKING:
    from bench.api import audit_data, compare, cost, load_results, plan, run, score, speed
    from bench.deploy.commands import export, load_detector, predict
    from bench.execute.status import status
    from bench.slurm.options import Slurm

__all__ = [
    "InputError",
    "RunError",
    "Slurm",
    "audit_data",
    "compare",
    "cost",
    "export",
    "load_detector",
    "load_results",
    "plan",
    "predict",
    "run",
    "score",
    "speed",
    "status",
]
_HOMES = {"Slurm": "slurm.options", "status": "execute.status"}
_HOMES |= dict.fromkeys(("export", "load_detector", "predict"), "deploy.commands")

if not TYPE_CHECKING:  # or a type checker would take any misspelt name for one of these

    def __getattr__(name: str) -> Any:
        # Lazily, so that `bench --help` imports nothing heavy.
        if name not in __all__:
            raise AttributeError(f"module 'bench' has no attribute '{name}'")
        return getattr(importlib.import_module(f"bench.{_HOMES.get(name, 'api')}"), name)
