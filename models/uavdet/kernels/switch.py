"""Whether the tuned kernels are in use."""

import contextlib
import threading
from collections.abc import Iterator

from torch import Tensor


class _State(threading.local):
    is_on = False


_STATE = _State()


@contextlib.contextmanager
def tuned(is_on: bool = True) -> Iterator[None]:
    before, _STATE.is_on = _STATE.is_on, is_on
    try:
        yield
    finally:
        _STATE.is_on = before


def is_tuned(x: Tensor) -> bool:
    return _STATE.is_on and x.is_cpu
