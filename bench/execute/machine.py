"""What this machine has, and its division between workers. Torch is imported only where there may be a GPU."""

import ctypes
import os
import platform
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from bench.errors import InputError
from bench.store.records import Hardware

MAX_THREADS_PER_GPU = 8


@dataclass(frozen=True)
class Place:
    """Where one worker runs."""

    hardware: Hardware
    cpus: tuple[int, ...]
    gpu: str = ""  # as CUDA_VISIBLE_DEVICES names it


@dataclass(frozen=True, kw_only=True)
class Machine:
    device: Literal["cpu", "cuda"]
    name: str
    has_bf16: bool
    cores: tuple[tuple[int, ...], ...]  # the logical CPUs of each physical core that we may use
    gpus: tuple[str, ...] = ()
    is_allocation: bool = False  # it stands for what a cluster gives each job

    def places(self, count: int) -> list[Place]:
        """`count` places with equal shares of the cores. They share cores only if there are too few."""
        if self.is_allocation and count > 1:
            return [self.whole] * count
        share = max(1, len(self.cores) // count)
        threads = min(share, MAX_THREADS_PER_GPU) if self.gpus else share
        hardware = Hardware(device=self.device, name=self.name, threads=threads)
        return [
            Place(
                hardware,
                tuple(cpu for core in range(i * share, (i + 1) * share) for cpu in self.cores[core % len(self.cores)]),
                self.gpus[i % len(self.gpus)] if self.gpus else "",
            )
            for i in range(count)
        ]

    @property
    def whole(self) -> Place:
        return self.places(1)[0]

    def capacity(self, memory_gb: float) -> int:
        """How many runs of this size go side by side: one a GPU, or one a core as far as memory allows."""
        if self.is_allocation:
            return sys.maxsize
        return len(self.gpus) or max(1, min(len(self.cores), int(psutil.virtual_memory().available / 1e9 / memory_gb)))


def check_device(device: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f"--device: '{device}' is not a device. Choose from: auto, cpu, cuda, cuda:N.")


def find_machine(device: str = "auto") -> Machine:
    """`device` is auto, cpu, cuda (every visible GPU) or cuda:N."""
    check_device(device)
    if device.startswith("cuda") or (device == "auto" and _may_have_gpu()):
        import torch

        count, chosen = torch.cuda.device_count() if torch.cuda.is_available() else 0, device.partition(":")[2]
        if int(chosen or 0) < count:
            numbers = [int(chosen)] if chosen else range(count)
            visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")
            cards = [torch.cuda.get_device_properties(number) for number in numbers]
            gpus = tuple(visible[number].strip() for number in numbers)
            has_bf16 = all(card.major >= 8 for card in cards)
            return Machine(device="cuda", name=cards[0].name, has_bf16=has_bf16, cores=_cores(), gpus=gpus)
        if device != "auto":
            raise InputError(f"--device: there is no {device}; torch sees {count} GPUs. Use --device cpu.")
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    name = re.search(r"model name\s*: (.+)", info)
    has_bf16 = bool(re.search(r"\b(avx512_bf16|amx_bf16)\b", info))
    return Machine(device="cpu", name=name[1] if name else platform.machine(), has_bf16=has_bf16, cores=_cores())


def _may_have_gpu() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _cores() -> tuple[tuple[int, ...], ...]:
    if sys.platform != "linux":
        return tuple((core,) for core in range(psutil.cpu_count(logical=False) or 1))
    siblings: dict[str, list[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        listing = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        siblings.setdefault(listing.read_text() if listing.exists() else str(cpu), []).append(cpu)
    return tuple(map(tuple, siblings.values()))
