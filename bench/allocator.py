"""glibc's allocator, which otherwise hands every large tensor back to the kernel and pays for its pages again."""

import ctypes
import platform

LARGEST = 2**31 - 1
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3

# For a new process. Huge pages make the first touch of memory cheaper, and can be asked for only as it starts.
ALLOCATOR = {
    "MALLOC_MMAP_THRESHOLD_": str(LARGEST),
    "MALLOC_TRIM_THRESHOLD_": str(2**35),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


def keep_freed_memory() -> None:
    """For this process."""
    if platform.libc_ver()[0] == "glibc":
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, LARGEST)
