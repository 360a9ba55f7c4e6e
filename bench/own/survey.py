"""Each slot of a model: its contract, and the values and shapes that a module in it would meet."""

from dataclasses import replace
from typing import Any

import torch
from torch import nn

from bench.networks import untrained
from bench.own.parts import offered, shapes
from bench.suite.catalogue import catalogue
from bench.suite.models import Model
from uavdet.backbones.library import STRIDES
from uavdet.boxes import Targets
from uavdet.slots import part


def survey_slots(model: Model, size: int) -> dict[str, Any]:
    """For one image of this size. A slot that the model has in several places has several `uses`."""
    slots = {}
    for slot in model.slots:
        held = model.config.get(slot, {"type": "the model's own" if slot == "backbone" else None})
        implied = [name for name, each in catalogue().slots[slot].items() if each.implied]
        slots[slot] = {
            "part": held.get("class") or held["type"] or implied[0],
            "parts": list(catalogue().slots[slot]),
            **catalogue().contracts[slot].model_dump(),
            "uses": _uses(model, slot, size),
        }
    return {"model": model.base, "input_size": size, "slots": slots}


def _uses(model: Model, slot: str, size: int) -> list[dict[str, Any]]:
    if slot == "backbone":  # whose widths are its own to choose
        maps = [(1, "C", size // stride, size // stride) for stride in STRIDES]
        return [{"given": {}, "takes": [(1, 3, size, size)], "returns": maps}]
    uses: list[dict[str, Any]] = []
    # The plainest built-in part stands in for any other, since an empty slot shows no shapes.
    build = part(slot, next(name for name, each in catalogue().slots[slot].items() if not each.implied))

    def watched(*given: Any) -> nn.Module:
        module, use = build(*given), dict[str, Any](given=offered(slot, *given))
        module.register_forward_hook(lambda _, inputs, result: use.update(takes=shapes(inputs), returns=shapes(result)))
        uses.append(use)
        return module

    code = {place: sources for place, sources in model.code.items() if place != slot}
    network = untrained(replace(model, config=model.config | {slot: {"type": watched}}, code=code))
    network.train(slot == "loss")
    images = torch.zeros(1, 3, size, size)
    with torch.no_grad():
        if slot == "loss":
            network.loss(images, Targets.pad([torch.full((1, 4), 0.5)], [torch.zeros(1, dtype=torch.long)]))
        else:
            network.features(images)
    return uses
