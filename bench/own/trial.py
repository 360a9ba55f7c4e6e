"""One step and one prediction of a model that a user put together."""

import copy

import torch

from bench.errors import InputError
from bench.execute.jobs import Rehearsal
from bench.infer.predictor import Predictor
from bench.networks import build_detector
from bench.own.layout import laid_out
from bench.precision import computing
from bench.suite.runtimes import PLAIN, training_runtime
from bench.train.start import start_from
from uavdet.boxes import Targets
from uavdet.stock import network_of


def try_out(job: Rehearsal, device: torch.device) -> None:
    """Raises whatever training or inference would. Our own models, which our tests run, are only built."""
    torch.manual_seed(0)
    detector = build_detector(job.model, fetch=job.recipe is not None)
    if job.start:
        start_from(detector, job.start)
    if not job.model.is_foreign:
        return
    if any(getattr(detector, head, False) for head in ("with_mask", "mask_head", "panoptic_head")):
        raise InputError("it learns masks, and a dataset here has boxes alone. Choose a config with no mask head.")
    network = network_of(copy.deepcopy(laid_out(detector, device)))  # as the average of the weights is a copy
    size = job.protocol.input_size
    for runtime in dict.fromkeys([PLAIN, training_runtime(device.type, job.recipe) if job.recipe else PLAIN]):
        tile = torch.randint(256, (1, size, size, 3)).byte()
        Predictor(network, job.protocol, device, runtime).detect([tile], [(size, size)])
    if job.recipe:
        size, box = job.recipe.input_size, torch.tensor([[0.5, 0.5, 0.3, 0.2]], device=device)
        label = torch.zeros(1, dtype=torch.long, device=device)
        images = torch.rand(2, size, size, 3, device=device).permute(0, 3, 1, 2)
        with computing(device, job.recipe.precision, is_tuned=job.recipe.execution != "plain"):
            terms = network.train().loss(images, Targets.pad([box, box[:0]], [label, label[:0]]))
        loss = torch.stack(list(terms.values())).sum()
        if not loss.isfinite():
            raise InputError("its loss is not finite at the first step, on one image with a target and one without.")
        loss.backward()
