"""Loading torch and MMDetection sooner."""

import contextlib
import gc
import sys
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """They make a million objects and no garbage, and collecting would take a quarter of their time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def without_transformers() -> Iterator[None]:
    """MMDetection loads it wherever it is installed, for models that read text. A user's module still can."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault("transformers", None)
    try:
        yield
    finally:
        if modules["transformers"] is None:
            del modules["transformers"]
