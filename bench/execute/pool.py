"""A bounded pool of worker processes, each on its own cores or GPU."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from bench.allocator import ALLOCATOR
from bench.errors import one_line
from bench.execute.machine import Place
from bench.execute.tasks import ENDINGS, Message, Task
from bench.files import is_held
from bench.store.state import RunState

THREAD_SETTINGS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
BUSY_SECONDS, DYING_SECONDS = 0.5, 60
MAX_CAUSE = 300

Within = Callable[[], contextlib.AbstractContextManager[object]]


class _Worker:
    """One place's process, started when it is first needed and again after a failure."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.code: set[str] = set()  # of users, that its process has run
        self.process: subprocess.Popen[bytes] | None = None

    def perform(self, task: Task, within: Within) -> Iterator[Message]:
        """The task's messages. The last one says how it ended, or that its folder is busy."""
        # A user's file may have changed any global setting, and no other row's training may feel that.
        if task.folder and self.code - {"", task.code}:
            self.stop()
        try:
            with within():
                process = self.process or self._start()
                self.code.add(task.code)
                self._send(pickle.dumps(task))
                assert process.stdout is not None
                while (message := pickle.load(process.stdout)).kind not in (*ENDINGS, "busy"):
                    yield message
        except EOFError, BrokenPipeError, pickle.UnpicklingError:
            message = Message("failed", self._how_it_died())
        except OSError as error:
            message = Message("failed", one_line(error))
        if message.kind not in ("done", "busy"):
            self.stop()  # after a CUDA error, nothing more works in that process
        yield message

    def _how_it_died(self) -> str:
        try:
            status = self.process.wait(DYING_SECONDS) if self.process else 0
        except subprocess.TimeoutExpired:
            return "something printed to standard output as Python started, which its worker needs for messages"
        if status >= 0:
            return f"its worker ended with status {status}"
        name = signal.Signals(-status).name
        return f"its worker was killed by {name}" + ", most often for lack of memory" * (name == "SIGKILL")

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
        process, self.process, self.code = self.process, None, set()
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

    def __exit__(self, *error: object) -> None:
        self._closed = True
        for worker in self._workers:
            worker.stop()

    def move_to(self, places: Sequence[Place]) -> None:
        """A worker that is on one of them stays, since starting one takes seconds."""
        earlier = {worker.place: worker for worker in self._workers}
        staying = [earlier.pop(place) if place in earlier else _Worker(place) for place in places]
        for worker in set(self._workers) - set(staying):
            worker.stop()
        self._workers = staying

    def run(self, tasks: Sequence[Task], within: Within = contextlib.nullcontext) -> Iterator[tuple[int, Message]]:
        """Start the tasks in order, each `within` a context, and yield each message with its task's index.

        One whose folder another process holds goes to the back.
        """
        waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
        messages: queue.SimpleQueue[tuple[int, Message] | BaseException | None] = queue.SimpleQueue()
        for index in range(len(tasks)):
            waiting.put(index)

        def drive(worker: _Worker) -> None:
            try:
                while not self._closed:
                    task = tasks[index := waiting.get_nowait()]
                    is_busy = task.folder and is_held(task.folder.lock)
                    for message in [Message("busy")] if is_busy else worker.perform(task, within):
                        if not self._closed:
                            messages.put((index, as_failure(task, message)))
                    if message.kind == "busy":
                        waiting.put(index)
                        time.sleep(BUSY_SECONDS)
            except queue.Empty:
                messages.put(None)
            except BaseException as error:
                messages.put(error)
            if self._closed:
                worker.stop()  # it may have started as the pool was left

        for worker in self._workers:
            threading.Thread(target=drive, args=(worker,), daemon=True).start()
        for _ in self._workers:
            for item in iter(messages.get, None):
                if isinstance(item, BaseException):
                    raise item
                yield item


def as_failure(task: Task, message: Message) -> Message:
    """Whatever ends a run early is its own failure. That is kept in its folder, with the step that it had reached."""
    if task.folder is None or message.kind not in ("failed", "refused"):
        return message
    state = RunState.of(task.folder)
    cause = message.value[:MAX_CAUSE].rstrip(".") + f". It stopped {state.place}" * bool(state.place)
    state.model_copy(update={"failure": cause}).save(task.folder)
    return Message("failed", cause)
