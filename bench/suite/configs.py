"""MMDetection configs: ours, its own and users' files, each reduced to a model that trains from scratch."""

import difflib
import functools
import re
import traceback
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import mmdet_configs
from bench.errors import InputError, one_line, suggest
from bench.own.sources import FRAMEWORKS, Sources, module_sources
from bench.store.keys import check_plain
from bench.suite.catalogue import catalogue, config_path
from bench.suite.parts import local_path

SCHEDULE = r"(-\d*xb\d+)?-\d+[ex]-coco"  # the end of a stock config's name, which says nothing of its model
# What fine-tuning sets, and its value for training from scratch. A frozen norm with a gain of zero would never learn.
FROM_SCRATCH = {"frozen_stages": -1, "norm_eval": False, "requires_grad": True}
FROZEN_BY_DEFAULT = {"ResNet", "ResNeXt", "ResNetV1d", "Res2Net", "ResNeSt", "RegNet", "HRNet", "DetectoRS_ResNet"}


class Config(NamedTuple):
    model: dict[str, Any]
    imports: Sources | None = None  # its `custom_imports`


def find_config(name: str, folder: Path) -> Path:
    """By one of our names, a file's path, or the name or `mmdet::` path of a config that MMDetection installs."""
    if name in catalogue().models:
        return config_path(name)
    is_stock, is_file = name.startswith("mmdet::"), name.lower().endswith(".py")
    if is_file and not is_stock and local_path(folder, name).is_file():
        return local_path(folder, name)
    wanted, stock = _spelt(Path(name.removeprefix("mmdet::")).name.removesuffix(".py")), _stock_configs()
    found = [stem for stem in stock if re.fullmatch(f"{re.escape(wanted)}({SCHEDULE})?", stem)]
    if found and (is_stock or not is_file or wanted in stock):
        return stock[min(found, key=len)]
    if is_file and not is_stock:
        raise InputError(f"{local_path(folder, name)}: there is no such config. A relative path starts at the suite.")
    close = difflib.get_close_matches(wanted, [*catalogue().models, *(re.sub(f"{SCHEDULE}$", "", s) for s in stock)], 1)
    raise InputError(f"unknown model '{name}'. {suggest(name, close or catalogue().models)}")


def _spelt(name: str) -> str:
    return name.lower().replace("_", "-")


@functools.cache
def _stock_configs() -> dict[str, Path]:
    paths = sorted(Path(mmdet_configs.stock("")).rglob("*.py"))
    return {_spelt(path.stem): path for path in paths if "_base_" not in path.parts}


@functools.cache
def named_config(name: str) -> Config:
    return Config(_parsed(config_path(name))["model"])


def read_config(path: Path, folder: Path) -> Config:
    """Of a config that is not ours. Its data, schedule and hooks are not used."""
    try:
        content = _parsed(path)
    except Exception as error:  # a config is a program
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = f":{lines[-1]}" if lines else ""
        raise InputError(f"{path}{line}: cannot be read as an MMDetection config: {one_line(error)}") from None
    if not isinstance(model := content.get("model"), dict) or "type" not in model:
        raise InputError(
            f"{path}: has no `model = dict(type=...)`. A module for a slot is written SLOT: FILE.py:CLASS."
        )
    model = _from_scratch(model)
    check_plain(model, f"{path}: `model`")
    if content.get("default_scope") not in (None, "mmdet"):
        model["_scope_"] = content["default_scope"]
    listed = (content.get("custom_imports") or {}).get("imports") or []
    names = [listed] if isinstance(listed, str) else list(listed)
    names += [kind.rpartition(".")[0] for kind in values_of("type", model) if str(kind).count(".") > 1]
    names = [name for name in dict.fromkeys(names) if name.partition(".")[0] not in FRAMEWORKS]
    return Config(model, module_sources(names, [path.parent, folder, *path.parents]) if names else None)


def _parsed(path: Path) -> dict[str, Any]:
    from mmengine.config import config

    # For `_base_ = "mmdet::..."`, mmengine finds the package through pkg_resources, which setuptools no longer has.
    with mock.patch.multiple(config, is_installed=bool, get_installed_path=mmdet_configs.package_folder):
        return config.Config.fromfile(path, import_custom_modules=False).to_dict()


def values_of(field: str, node: Any) -> list[Any]:
    """Wherever it is in a nested config."""
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list | tuple) else ()
    own = [node[field]] if isinstance(node, dict) and field in node else []
    return [*own, *(value for child in children for value in values_of(field, child))]


def _is_download(node: Any) -> bool:
    return isinstance(node, dict) and (node.get("type") == "Pretrained" or "checkpoint" in node)


def _from_scratch(node: Any) -> Any:
    """With nothing fetched, nothing frozen, and the batch norm of one process."""
    if isinstance(node, list | tuple):
        return type(node)(_from_scratch(item) for item in node if not _is_download(item))
    if not isinstance(node, dict):
        return "BN" if node == "SyncBN" else node
    kept = {
        name: FROM_SCRATCH.get(name, _from_scratch(value))
        for name, value in node.items()
        if not _is_download(value) and name != "pretrained" and (name, value) != ("_scope_", "mmdet")
    }
    return kept | {"norm_eval": False} if str(node.get("type")).removeprefix("mmdet.") in FROZEN_BY_DEFAULT else kept
