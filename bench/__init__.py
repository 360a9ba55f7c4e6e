"""Benchmarks and ablations of small-drone detectors."""

import importlib
from typing import TYPE_CHECKING, Any

from bench.errors import InputError, RunError

if TYPE_CHECKING:
    from bench.api import audit_data, compare, load_results, run

__all__ = ["InputError", "RunError", "audit_data", "compare", "load_results", "run"]


def __getattr__(name: str) -> Any:
    # Lazily, so that `bench --help` imports nothing heavy.
    if name in ("audit_data", "compare", "load_results", "run"):
        return getattr(importlib.import_module("bench.api"), name)
    raise AttributeError(f"module 'bench' has no attribute '{name}'")
