"""An image in a few kilobytes: a grey thumbnail, and the detail in it that tells one view from another."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.data.dataset import Frame
from bench.data.images import Pixels, decode_grey
from bench.errors import gathering
from bench.files import atomic, read_bytes
from bench.threads import thread_count

WIDTH, HEIGHT = 48, 27
OVERSAMPLING = 4
# The length of a detail vector. Products of whole numbers this small are exact in float32, on every machine.
UNIT = 400
# Less detail than this gives a shorter vector, so that a blank sky, a lone drone or a caption matches nothing.
FULL_ENERGY = 150
BATCH = 32

LOOK = np.dtype([("digest", "V32"), ("thumbnail", "u1", (HEIGHT, WIDTH)), ("detail", "i1", (HEIGHT, WIDTH))])
Looks = NDArray[Any]  # of LOOK


def thumbnail(grey: Pixels) -> Pixels:
    """Without a letterbox's bars, which unrelated images share."""
    grey = np.asarray(cv2.resize(grey, (OVERSAMPLING * WIDTH, OVERSAMPLING * HEIGHT), interpolation=cv2.INTER_AREA))
    unlike_corner, window = np.abs(grey.astype(np.int16) - int(grey[0, 0])) > 3, []
    for lines in (unlike_corner.max(1), unlike_corner.max(0)):
        before, after = int(lines.argmax()), int(lines[::-1].argmax())
        has_bars = before > 0 and abs(before - after) <= 2 and before + after < 0.75 * len(lines)
        window.append(slice(before + 1, -after - 1) if has_bars else slice(None))
    return np.asarray(cv2.resize(grey[tuple(window)], (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), dtype=np.uint8)


def detail(small: Pixels) -> NDArray[np.int8]:
    """What is left of a thumbnail without its exposure, gradients, vignette and level horizon, at even contrast."""

    def blurred(values: NDArray[Any], sigma: float) -> NDArray[Any]:
        return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE))

    def without_lines(values: NDArray[Any]) -> NDArray[Any]:
        values = values - np.sort(values, axis=1)[:, WIDTH // 2, None]
        return values - np.sort(values, axis=0)[HEIGHT // 2]

    # In logarithms, gain and vignette are added and not multiplied. One step is about a grey level in the mid-tones.
    light = without_lines(160 * np.log(small.astype(np.float32) + 32))
    band = without_lines(blurred(light, 0.8) - blurred(light, 3))
    even = band / (np.sqrt(blurred(band**2, 2)) + 2)
    return (UNIT * even / np.sqrt(max((even**2).sum(), FULL_ENERGY))).round().clip(-127, 127).astype(np.int8)


def look_at(frames: Sequence[Frame], cache: Path, unreadable: list[str]) -> Looks:
    """A look for each frame. Every file is hashed, and those that `cache` does not know are decoded."""
    known = np.load(cache, mmap_mode="r") if cache.exists() else np.zeros(0, LOOK)
    rows = {digest: row for row, digest in enumerate(known["digest"].tolist())}
    looks = np.zeros(len(frames), LOOK)

    def fill(start: int) -> list[str]:
        problems: list[str] = []
        for index, frame in enumerate(frames[start : start + BATCH], start):
            with gathering(problems):
                content = read_bytes(frame.path, "an image")
                digest = hashlib.sha256(content).digest()
                if digest in rows:
                    looks[index] = known[rows[digest]]
                else:
                    small = thumbnail(decode_grey(frame, content, OVERSAMPLING * HEIGHT))
                    looks[index] = digest, small, detail(small)
        return problems

    with ThreadPoolExecutor(thread_count()) as threads:
        unreadable += [problem for batch in threads.map(fill, range(0, len(frames), BATCH)) for problem in batch]
    if not rows.keys() >= set(looks["digest"].tolist()):
        with atomic(cache) as draft:
            np.save(draft, looks)
    return looks
