"""Images decoded once into one uint8 file, which every run maps into memory."""

import itertools
import mmap
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from bench.data.dataset import Split
from bench.data.images import Pixels, decode_frame, stretch
from bench.errors import InputError, each
from bench.files import atomic, discard_drafts
from bench.threads import thread_count

READS_HELD = 32


@dataclass(frozen=True)
class ImageCache:
    """The frames of `split`, stretched to `side` pixels square or, with None, at their own size."""

    folder: Path
    split: Split
    side: int | None

    @cached_property
    def path(self) -> Path:
        return self.folder / f"{self.split.images_digest[:20]}-{self.side or 'native'}.rgb"

    @cached_property
    def _shapes(self) -> list[tuple[int, int, int]]:
        return [(self.side or frame.height, self.side or frame.width, 3) for frame in self.split.frames]

    @cached_property
    def _offsets(self) -> NDArray[np.int64]:
        return np.concatenate([[0], np.prod(self._shapes, axis=1).cumsum()])

    @cached_property
    def _map(self) -> mmap.mmap:
        with self.path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    @cached_property
    def _reads(self) -> Iterator[int]:
        return itertools.count(1)

    @property
    def missing_bytes(self) -> int:
        """The disk that `build` would take."""
        size = int(self._offsets[-1])
        return 0 if self.path.exists() and self.path.stat().st_size == size else size

    def __getitem__(self, index: int) -> Pixels:
        # Pages that were read count as this process's memory until they are let go. The system still caches them.
        if next(self._reads) % READS_HELD == 0 and sys.platform != "win32":
            self._map.madvise(mmap.MADV_DONTNEED)
        start, end = self._offsets[index : index + 2]
        return np.frombuffer(self._map, np.uint8, end - start, start).reshape(self._shapes[index])

    def build(self) -> None:
        """Write the file if it is not there, naming every image that cannot be decoded."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")):
            if not self.missing_bytes:
                return
            discard_drafts(self.folder, self.path.name)
            if self.missing_bytes > shutil.disk_usage(self.folder).free:
                raise InputError(
                    f"{self.folder}: the image cache needs {self.missing_bytes / 1e9:.1f} GB, more than is free. "
                    "Make room, or give --out a folder on a larger disk."
                )
            with atomic(self.path) as draft, ThreadPoolExecutor(thread_count()) as pool:
                draft.touch()
                writes = [pool.submit(self._write, draft, index) for index in range(len(self.split))]
                each(lambda write: write.result(), writes)

    def _write(self, draft: Path, index: int) -> None:
        image = decode_frame(self.split.frames[index])
        with draft.open("rb+") as file:
            file.seek(int(self._offsets[index]))
            file.write((stretch(image, self.side) if self.side else image).data)
