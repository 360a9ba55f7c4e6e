"""A bounded pool of worker processes, each on its own cores or GPU."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from types import TracebackType
from typing import Self

from bench.execute.machine import Place
from bench.execute.worker import Message, Task

# glibc otherwise hands every large tensor back to the kernel, and a step pays for its page faults again.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**31 - 1), "MALLOC_TRIM_THRESHOLD_": str(2**32)}
THREAD_SETTINGS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


class _Worker:
    """One place's process, started when it is first needed and again after a failure."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.process: subprocess.Popen[bytes] | None = None

    def perform(self, task: Task) -> Iterator[Message]:
        """The task's messages. The last one says how it ended."""
        yield Message("started")
        try:
            process = self.process or self._start()
            self._send(task)
            assert process.stdout is not None
            while (message := pickle.load(process.stdout)).kind in ("resumed", "progress", "line"):
                yield message
        except (EOFError, OSError, pickle.UnpicklingError):
            message = Message("failed", "its worker was killed, most often for lack of memory")
        if message.kind != "done":
            self.stop()  # after a CUDA error, nothing more works in that process
        yield message

    def _start(self) -> subprocess.Popen[bytes]:
        own = dict.fromkeys(THREAD_SETTINGS, str(self.place.hardware.threads))
        own |= {"CUDA_VISIBLE_DEVICES": self.place.gpu, "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
        # -P: a `bench` or `models` folder in the user's project must not shadow ours.
        command = [sys.executable, "-P", "-u", "-c", "from bench.execute.worker import serve; serve()"]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ALLOCATOR | dict(os.environ) | own
        )
        self._send((self.place.hardware, self.place.cpus))
        return self.process

    def _send(self, value: object) -> None:
        if self.process is None or self.process.stdin is None:
            raise BrokenPipeError
        self.process.stdin.write(pickle.dumps(value))
        self.process.stdin.flush()

    def stop(self) -> None:
        process, self.process = self.process, None
        if process is not None:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()


class Pool:
    """A context manager. Leaving it ends every worker."""

    def __init__(self, places: Sequence[Place]) -> None:
        self._workers = [_Worker(place) for place in places]
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._closed = True
        for worker in self._workers:
            worker.stop()

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[int, Message]]:
        """Start the tasks in order, and yield each message with its task's index."""
        waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
        messages: queue.SimpleQueue[tuple[int, Message] | None] = queue.SimpleQueue()
        for index in range(len(tasks)):
            waiting.put(index)

        def drive(worker: _Worker) -> None:
            try:
                while not self._closed:
                    index = waiting.get_nowait()
                    for message in worker.perform(tasks[index]):
                        messages.put((index, message))
            except queue.Empty:
                pass
            finally:
                messages.put(None)

        for worker in self._workers:
            threading.Thread(target=drive, args=(worker,), daemon=True).start()
        for _ in self._workers:
            yield from iter(messages.get, None)
