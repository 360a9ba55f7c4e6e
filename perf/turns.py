"""Programs that take turns on an idle machine: one runs a lap while the others are stopped."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

LAP = re.compile(r"^lap ends|: epoch \d+/\d+ ")


@dataclass
class Contender:
    name: str
    arguments: list[object]  # of Python
    environment: dict[str, str]
    ends_itself: bool = False
    seconds: list[float] = field(default_factory=list)  # of each lap but the first, which warms up
    peak_gb: float = 0  # of all its processes

    def start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, *map(str, self.arguments)],
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def lap(self) -> float:
        start, lines = time.perf_counter(), []
        self._signal(signal.SIGCONT)
        for line in self._process.stdout:
            lines.append(line)
            if LAP.search(line):
                self._signal(signal.SIGSTOP)
                seconds, self.peak_gb = time.perf_counter() - start, self._peak_gb()
                os.sync()  # or its checkpoint would be written in another's lap
                return seconds
        raise RuntimeError(f"{self.name} ended with status {self._process.wait()}:\n{''.join(lines[-30:])}")

    def finish(self) -> None:
        if self.ends_itself:
            self._signal(signal.SIGCONT)
            output = self._process.communicate()[0]
            if self._process.returncode:
                raise RuntimeError(f"{self.name} failed:\n{output}")

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self._process.wait()

    def _signal(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    def _peak_gb(self) -> float:
        family = [self._process, *psutil.Process(self._process.pid).children(recursive=True)]
        texts = (Path(f"/proc/{process.pid}/status").read_text() for process in family)
        return sum(int(peak) for text in texts for peak in re.findall(r"VmHWM:\s*(\d+)", text)) * 1024 / 1e9


def take_turns(contenders: list[Contender], laps: int) -> None:
    with contextlib.ExitStack() as running:
        for contender in contenders:
            contender.start()
            running.callback(contender.kill)
            contender.lap()
        for _ in range(laps):
            for contender in contenders:
                contender.seconds.append(contender.lap())
        for contender in contenders:
            contender.finish()
