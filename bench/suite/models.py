"""A model's name or config, and its slots -> the full config that is built and keyed."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bench.errors import InputError, suggest
from bench.own.sources import Sources
from bench.store.keys import digest
from bench.suite.catalogue import NamedModel, catalogue
from bench.suite.configs import find_config, named_config, read_config, values_of
from bench.suite.parts import resolve_part, without_folders

# Raise a family's number whenever a change of code alters what its models learn or predict. A stored loss curve in
# the tests notices such a change.
NUMERICS_VERSIONS = {
    "RTDETR": 1,
    "YOLO": 1,
    "YOLOv7": 1,
    "Spotter": 1,
    "FasterRCNN": 1,
    "SingleStageDetector": 1,
    "DeformableDETR": 1,
    "DINO": 1,
}
OUR_FAMILIES = ("RTDETR", "YOLO", "YOLOv7", "Spotter")
IMPORTS = "custom_imports"
LEVELS = "backbone_levels"  # in one of MMDetection's detectors, marks a backbone of ours, and how many maps are read
NECKS_FOR_ANY_BACKBONE = {"FPN", "PAFPN", "ChannelMapper", "CSPNeXtPAFPN", "YOLOXPAFPN"}
UNIT_RGB = {"type": "DetDataPreprocessor", "mean": [0, 0, 0], "std": [255, 255, 255], "bgr_to_rgb": True}

ModelConfig = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Model:
    """Equal models have equal configs, in which a user's code stands as digests and no path stands at all."""

    config: ModelConfig
    code: Mapping[str, Sources] = field(default_factory=dict, compare=False)  # by slot, or under IMPORTS
    base: str = field(default="", compare=False)
    is_named: bool = field(default=False, compare=False)  # its base is in the catalogue
    slots: tuple[str, ...] = field(default=(), compare=False)  # those that it has

    @property
    def facts(self) -> NamedModel:
        unknown = NamedModel(summary="", stock=not self.is_ours, rough=catalogue().unknown_model)
        return catalogue().models[self.base] if self.is_named else unknown

    @property
    def is_ours(self) -> bool:
        """Of a family that this project implements."""
        return self.config["type"] in OUR_FAMILIES

    @property
    def is_foreign(self) -> bool:
        """It has something that our own tests have never run."""
        swapped = LEVELS in self.config or (self.config["type"] == "YOLO" and "backbone" in self.config)
        return bool(self.code or self._timm or swapped or not self.is_named)

    @property
    def code_digest(self) -> str:
        return digest(sorted(digest(sources.digests) for sources in self.code.values())) if self.code else ""

    @property
    def numerics(self) -> int:
        """MMDetection's other detectors pass through the same code of ours as Faster R-CNN."""
        return NUMERICS_VERSIONS.get(self.config["type"], NUMERICS_VERSIONS["FasterRCNN"])

    @property
    def _timm(self) -> Mapping[str, Any]:
        backbone = self.config.get("backbone") or {}
        return backbone if backbone.get("type") == "timm" else {}

    @property
    def pretrained(self) -> str | None:
        """The name of its backbone, if that is pretrained."""
        return f"timm/{self._timm['name']}" if self._timm.get("pretrained") else None

    def check_input_size(self, *sides: int) -> None:
        for side in sides:
            if side < self.facts.min_input:
                raise InputError(f"{self.base} needs an input of at least {self.facts.min_input} px, not {side}.")
            if side % 32 and self.is_ours:
                raise InputError(f"the input of {self.base} must be a multiple of 32 px, not {side}.")


def resolve_model(base: str, slots: Mapping[str, Any] | None = None, folder: Path = Path()) -> Model:
    """With `slots` replaced and every option spelt out. Relative paths start at `folder`."""
    path, slots, is_named = find_config(base, folder), slots or {}, base in catalogue().models
    read = named_config(base) if is_named else read_config(path, folder)
    config, code, base = copy.deepcopy(read.model), {}, without_folders(base).removesuffix(".py")
    if not values_of("num_classes", config):
        raise InputError(f"{path}: its model has no `num_classes` to set. Write one in each head, of any value.")
    if read.imports:
        config[IMPORTS], code[IMPORTS] = {"modules": read.imports.entries, "code": read.imports.digests}, read.imports
    own, is_ours = _slots_of(config), config["type"] in OUR_FAMILIES
    for slot in slots:
        if slot not in catalogue().slots:
            raise InputError(f"unknown slot '{slot}'. {suggest(slot, catalogue().slots)}")
        if slot not in own:
            raise InputError(f"{base} has no slot '{slot}'. Its slots: {', '.join(own) or 'none'}.")
    for slot in (slot for slot in own if slot in slots or (is_ours and slot in config)):
        written = (slots[slot], folder) if slot in slots else (config[slot], path.parent)
        config[slot], sources = resolve_part(slot, *written)
        if sources:
            code[slot] = sources
        elif catalogue().slots[slot][config[slot]["type"]].implied:
            del config[slot]
    if "backbone" in slots and not is_ours:
        config |= {LEVELS: len(config["neck"].pop("in_channels")), "data_preprocessor": UNIT_RGB}
    return Model(config=config, code=code, base=base, is_named=is_named, slots=own)


def _slots_of(config: ModelConfig) -> tuple[str, ...]:
    if config["type"] in OUR_FAMILIES:
        return tuple(s for s in catalogue().slots if s in config or (s, config["type"]) == ("backbone", "YOLO"))
    neck = config.get("neck")
    fits = isinstance(neck, dict) and neck.get("type") in NECKS_FOR_ANY_BACKBONE and len(neck["in_channels"]) <= 4
    return ("backbone",) if fits else ()


def with_classes(model: Model, classes: int) -> Model:
    """MMDetection's own detectors keep the number in their heads."""

    def changed(node: Any) -> Any:
        if isinstance(node, list | tuple):
            return type(node)(map(changed, node))
        if not isinstance(node, dict) or "code" in node:
            return node
        return {name: classes if name == "num_classes" else changed(value) for name, value in node.items()}

    return replace(model, config=changed(model.config))
