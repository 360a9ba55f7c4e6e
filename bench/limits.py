"""The most that we read. Each limit is far above real use, and is checked before the work that it guards."""

from pathlib import Path

from bench.errors import LimitError

MAX_PIXELS = 150_000_000
MAX_MEGABYTES = {
    "an image": 1000,
    "a video": 200_000,
    "JSON": 4000,
    "weights": 20_000,
    "a list": 256,
    "a label file": 16,
    "Python": 16,
    "YAML": 2,
}
MAX_NESTING = 64  # of folders, XML and YAML
MAX_YAML_VALUES = 1_000_000  # with every alias written out
MAX_FILES = 5_000_000
MAX_CLASSES = 10_000
MAX_REGIONS = 1000  # ignored regions in one image


def within(path: Path, what: str, amount: float, limit: int) -> None:
    if amount > limit:
        raise LimitError(
            f"{path}: is past the limit of {limit:,} {what}. Check that it is the right one, or reduce it."
        )


def check_size(path: Path, kind: str) -> None:
    """`kind` is a key of MAX_MEGABYTES."""
    within(path, f"MB for {kind}", path.stat().st_size / 1e6, MAX_MEGABYTES[kind])
