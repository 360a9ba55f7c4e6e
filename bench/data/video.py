"""Frames of a video as image files, decoded once."""

import hashlib
from collections.abc import Collection
from pathlib import Path

import av
import numpy as np
from filelock import FileLock
from PIL import Image

from bench.errors import InputError
from bench.files import atomic, reading, write_text
from bench.limits import MAX_PIXELS, check_size, within

# Containers that hold their own frames. A playlist under a video's name could open other files, or the network.
CONTAINERS = "mov,avi,mpeg,mpegts,mpegvideo,matroska,asf"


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


def _decode(video: Path, paths: dict[int, Path]) -> int:
    """Go through every frame: seeking is not exact, and a header's count is often wrong."""
    count = 0
    try:
        with video.open("rb") as file, av.open(file, "r", options={"format_whitelist": CONTAINERS}) as container:
            if not container.streams.video:
                raise InputError(f"{video}: has no video stream. Replace it, or remove its label file.")
            stream = container.streams.video[0]
            within(video, "pixels", stream.width * stream.height, MAX_PIXELS)
            for frame in container.decode(stream):
                if count in paths:
                    pixels = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                    with atomic(paths[count]) as draft:
                        Image.fromarray(pixels).save(draft, quality=98, subsampling=0)
                count += 1
    except av.FFmpegError as error:
        raise InputError(
            f"{video}: cannot be decoded after {count} frames: {error.strerror}. Replace it, or remove its label file."
        ) from None
    return count
