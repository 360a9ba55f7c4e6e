"""Decoding and resizing, the same for training and inference."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.errors import InputError

Pixels = NDArray[np.uint8]
FILL = 114  # the grey that pads an image


def decode(path: Path) -> Pixels:
    """(H, W, 3) RGB, turned as EXIF says. Grey is repeated, 16 bits are scaled to 8, and alpha is dropped."""
    data = np.fromfile(path, dtype=np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if image is None:
        raise InputError(f"{path}: the image is damaged or cut short. Replace it, or remove it and its labels.")
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), dtype=np.uint8)


def stretch(image: Pixels, side: int) -> Pixels:
    """The papers' resize: to a square, bilinear, with no antialiasing."""
    return np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_LINEAR), dtype=np.uint8)


def rescale(image: Pixels, width: int, height: int) -> Pixels:
    """Resize with area averaging, so that a shrunken drone fades and does not flicker."""
    if image.shape[:2] == (height, width):
        return image
    method = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (width, height), interpolation=method), dtype=np.uint8)
