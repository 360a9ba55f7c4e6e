"""Frames of a video: in turn, or as image files that are decoded once."""

import functools
import hashlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from PIL import Image

from bench.errors import InputError
from bench.files import atomic, reading, write_text
from bench.limits import MAX_PIXELS, check_size, within

# Containers that hold their own frames. A playlist under a video's name could open other files, or the network.
CONTAINERS = "mov,avi,mpeg,mpegts,mpegvideo,matroska,asf"
USUAL_RATE = 25

Pixels = NDArray[np.uint8]


def extract_frames(video: Path, wanted: Collection[int], cache: Path) -> tuple[dict[int, Path], int]:
    """The files of the frames `wanted`, counted from 0, and the number of frames that the video really has."""
    with reading(video, "a video"):
        check_size(video, "a video")
        with video.open("rb") as file:
            folder = cache / hashlib.file_digest(file, "sha256").hexdigest()[:20]
    paths = {index: folder / f"{video.stem}_{index:06}.jpg" for index in wanted}
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        length = folder / "length"
        known = int(length.read_text()) if length.exists() else None
        missing = {index: path for index, path in paths.items() if not path.exists()}
        if known is None or any(index < known for index in missing):
            known = _decode(video, missing)
            write_text(length, str(known))
    return paths, known


class VideoFrame(NamedTuple):
    seconds: float
    pixels: Callable[[], Pixels]  # RGB and upright; converting takes longer than decoding


def read_video(video: Path, mend: str = "Replace it.") -> Iterator[VideoFrame]:
    """Every frame in turn: seeking is not exact, and a header's count is often wrong."""
    count, start = 0, None
    try:
        with video.open("rb") as file, av.open(file, "r", options={"format_whitelist": CONTAINERS}) as container:
            if not container.streams.video:
                raise InputError(f"{video}: has no video stream. {mend}")
            stream = container.streams.video[0]
            within(video, "pixels", stream.width * stream.height, MAX_PIXELS)
            for frame in container.decode(stream):
                seconds = count / float(stream.guessed_rate or USUAL_RATE) if frame.time is None else frame.time
                start = seconds if start is None else start
                yield VideoFrame(seconds - start, functools.partial(_upright, frame))
                count += 1
    except av.FFmpegError as error:
        raise InputError(f"{video}: cannot be decoded after {count} frames: {error.strerror}. {mend}") from None


def _upright(frame: av.VideoFrame) -> Pixels:
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)), np.uint8)


def _decode(video: Path, paths: dict[int, Path]) -> int:
    count = 0
    for count, frame in enumerate(read_video(video, "Replace it, or remove its label file."), start=1):
        if count - 1 in paths:
            with atomic(paths[count - 1]) as draft:
                Image.fromarray(frame.pixels()).save(draft, quality=98, subsampling=0)
    return count
