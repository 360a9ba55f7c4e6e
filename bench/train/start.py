"""Starting a model from another's weights."""

import pickle
from pathlib import Path

import torch
from torch import nn

from bench.errors import InputError

MIN_SHARE = 0.25  # of a model's parameters; a backbone alone is more


def start_from(detector: nn.Module, path: Path) -> float:
    """Copy each tensor that has the same name and shape, and return their share of the parameters.

    The others, such as a new module or the head for other classes, stay as they were initialised.
    """
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        theirs = content.get("state_dict", content)
    except pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, LookupError, OSError:
        raise InputError(
            f"{path}: is damaged, or holds more than tensors and so is not safe to load. Give a run's weights.pt, or "
            "save the state dict alone."
        ) from None
    ours = detector.state_dict()
    fitting = {name: theirs[name] for name in ours if getattr(theirs.get(name), "shape", None) == ours[name].shape}
    sizes = {name: parameter.numel() for name, parameter in detector.named_parameters()}
    share = sum(size for name, size in sizes.items() if name in fitting) / sum(sizes.values())
    if share < MIN_SHARE:
        raise InputError(f"{path}: fits only {share:.0%} of this model's parameters. Give weights of the same base.")
    detector.load_state_dict(fitting, strict=False)
    return share
