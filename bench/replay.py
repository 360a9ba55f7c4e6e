"""A function on tensors, recorded once as CUDA graphs and then replayed without its Python."""

import contextlib
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from uavdet.host import Visit, around_visits

WARMUP_CALLS = 3  # in which the libraries choose their kernels and take their workspaces


class Recorder:
    """Makes graphs that share their memory, and so must be replayed in the order that they were made."""

    def __init__(self) -> None:
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """The default stream cannot be recorded."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            yield
        torch.cuda.synchronize()

    def begin(self) -> None:
        torch.cuda.synchronize()
        self._graph = torch.cuda.CUDAGraph()
        # By default, the loader's thread would break the recording whenever it pins a batch.
        self._graph.capture_begin(self._pool, capture_error_mode="thread_local")

    def end(self) -> Callable[[], object]:
        """Do what was recorded, and return the way to do it again."""
        self._graph.capture_end()
        self._graph.replay()
        return self._graph.replay

    def abandon(self) -> None:
        """A stream that is still being recorded would raise an error of its own, and hide the first."""
        with contextlib.suppress(RuntimeError):
            self._graph.capture_end()


class Replay[T]:
    """Every call does the work of `function` once, on inputs of the same shapes.

    The function reads values only through `on_host`, and its Python depends on nothing that changes. Once it is
    recorded, each call writes over the result of the call before.
    """

    def __init__(self, function: Callable[..., T]) -> None:
        self._function, self._recorder = function, Recorder()
        self._steps: list[Callable[[], object]] = []
        self._calls = 0

    def __call__(self, *inputs: Tensor) -> T:
        self._calls += 1
        if self._calls > WARMUP_CALLS + 1:
            for kept, given in zip(self._inputs, inputs, strict=True):
                if kept.shape != given.shape:
                    raise ValueError(f"a recording for {tuple(kept.shape)} was given {tuple(given.shape)}")
                kept.copy_(given)
            for step in self._steps:
                step()
            return self._result
        with self._recorder.aside():
            return self._function(*inputs) if self._calls <= WARMUP_CALLS else self._record(inputs)

    def _record(self, inputs: tuple[Tensor, ...]) -> T:
        self._inputs: list[Tensor] = [x.clone() for x in inputs]
        self._recorder.begin()
        try:
            with around_visits(self._between_graphs):
                self._result: T = self._function(*self._inputs)
        except BaseException:
            self._recorder.abandon()
            raise
        self._steps.append(self._recorder.end())
        return self._result

    def _between_graphs(self, visit: Visit) -> Tensor:
        self._steps.append(self._recorder.end())
        answer = visit()
        self._steps.append(lambda: answer.copy_(visit()))
        self._recorder.begin()
        return answer
