"""Decoding and resizing, the same for training and inference."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.data.dataset import Frame
from bench.data.headers import read_header
from bench.errors import InputError
from bench.files import read_bytes

Pixels = NDArray[np.uint8]
FILL = 114  # the grey that pads an image
GREY_FLAGS = {
    1: cv2.IMREAD_GRAYSCALE,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}


def decode(path: Path) -> Pixels:
    """(H, W, 3) RGB, turned as EXIF says. Grey is repeated, 16 bits are scaled to 8, and alpha is dropped."""
    image = _decoded(path, read_bytes(path, "an image"), cv2.IMREAD_COLOR)
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), dtype=np.uint8)


def read_image(path: Path) -> Pixels:
    """Of a file that no audit has seen. One past the limits is refused before it is decoded."""
    read_header(path)
    return decode(path)


def decode_frame(frame: Frame) -> Pixels:
    return _checked(frame, decode(frame.path), 1)


def decode_grey(frame: Frame, content: bytes, least_side: int) -> Pixels:
    """(h, w), from the file's `content`. A JPEG comes at the cheapest scale that keeps its sides to `least_side`."""
    is_jpeg = content.startswith(b"\xff\xd8")
    step = next((n for n in (8, 4, 2) if is_jpeg and min(frame.width, frame.height) >= n * least_side), 1)
    return _checked(frame, _decoded(frame.path, content, GREY_FLAGS[step]), step)


def _decoded(path: Path, content: bytes, flags: int) -> Pixels:
    try:
        image = cv2.imdecode(np.frombuffer(content, dtype=np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path}: the image is damaged or cut short. Replace it, or remove it and its labels.")
    return np.asarray(image, dtype=np.uint8)


def _checked(frame: Frame, image: Pixels, step: int) -> Pixels:
    if image.shape[:2] != (-(-frame.height // step), -(-frame.width // step)):
        raise InputError(f"{frame.path}: decodes to another size than its header gives. Save it again.")
    return image


def stretch(image: Pixels, side: int) -> Pixels:
    """The papers' resize: to a square, bilinear, with no antialiasing."""
    return np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_LINEAR), dtype=np.uint8)


def rescale(image: Pixels, width: int, height: int) -> Pixels:
    """Resize with area averaging, so that a shrunken drone fades and does not flicker."""
    if image.shape[:2] == (height, width):
        return image
    method = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (width, height), interpolation=method), dtype=np.uint8)
