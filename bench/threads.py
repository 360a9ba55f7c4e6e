"""Threads for decoding, which releases the interpreter's lock."""

import os
import sys

MAX_THREADS = 8  # each may hold a whole decoded image


def thread_count() -> int:
    return min(MAX_THREADS, len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1)
