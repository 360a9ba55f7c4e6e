"""One MMDetection config for each named model."""

import importlib.metadata
from pathlib import Path


def package_folder(package: str) -> str:
    return str(importlib.metadata.distribution(package).locate_file(package))


def named(model: str) -> str:
    """The path of one of our configs, for the `_base_` of a user's."""
    return str(Path(__file__).with_name(f"{model}.py"))


def stock(name: str) -> str:
    """The path of one of MMDetection's own configs, for `_base_`.

    mmengine's `mmdet::` prefix needs pkg_resources, which setuptools no longer has. A config reaches this function
    through `__import__`, because mmengine evaluates `_base_` before any other line.
    """
    return f"{package_folder('mmdet')}/.mim/configs/{name}"
