"""One MMDetection config for each named model."""

import importlib.metadata


def stock(name: str) -> str:
    """The path of one of MMDetection's own configs, for `_base_`.

    mmengine's `mmdet::` prefix needs pkg_resources, which setuptools no longer has. A config reaches this function
    through `__import__`, because mmengine evaluates `_base_` before any other line.
    """
    return str(importlib.metadata.distribution("mmdet").locate_file(f"mmdet/.mim/configs/{name}"))
