"""What an image file says of itself, without decoding it."""

import warnings
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image, UnidentifiedImageError

from bench.errors import InputError
from bench.files import reading
from bench.limits import MAX_PIXELS, check_size, within


class Header(NamedTuple):
    width: int  # after EXIF rotation
    height: int
    orientation: int = 1  # EXIF's
    irregularities: tuple[str, ...] = ()


def read_header(path: Path) -> Header:
    with reading(path, "an image"), warnings.catch_warnings(action="ignore"):
        check_size(path, "an image")
        try:
            image = Image.open(path)
        except Image.DecompressionBombError:
            within(path, "pixels", float("inf"), MAX_PIXELS)
            raise
        except UnidentifiedImageError:
            raise InputError(f"{path}: cannot be read as an image. Replace it, or remove it and its labels.") from None
        with image:
            within(path, "pixels", image.width * image.height, MAX_PIXELS)
            if image.mode == "F" or ";32" in str(image.tile):
                raise InputError(f"{path}: has 32-bit pixels, whose range is unknown. Save it with 8 or 16 bits.")
            # The base method: PNG's own decodes the whole image to look for late metadata.
            tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
            orientation = int(tag) if tag in range(1, 9) else 1
            kinds = {
                "exif_rotation": orientation != 1,
                "grey": Image.getmodebase(image.mode) == "L",
                "16_bit": ";16" in str(image.tile),
                "alpha": image.has_transparency_data,
            }
            width, height = image.size[:: -1 if orientation > 4 and image.format != "TIFF" else 1]
            return Header(width, height, orientation, tuple(kind for kind, applies in kinds.items() if applies))
