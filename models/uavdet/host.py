"""The one way in which a step of our models visits the host, so that a recording of the step can stop there."""

import contextlib
import threading
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

Visit = Callable[[], Tensor]


class _State(threading.local):
    around: Callable[[Visit], Tensor] | None = None


_STATE = _State()


def on_host(work: Callable[[np.ndarray], np.ndarray], x: Tensor) -> Tensor:
    """`work` on the values of `x`. The shape of its result must not depend on them."""

    def visit() -> Tensor:
        return torch.from_numpy(work(x.cpu().numpy())).to(x.device, non_blocking=True)

    return _STATE.around(visit) if _STATE.around else visit()


@contextlib.contextmanager
def around_visits(around: Callable[[Visit], Tensor]) -> Iterator[None]:
    _STATE.around = around
    try:
        yield
    finally:
        _STATE.around = None
