"""Random networks whose outputs depend on their input and on every layer."""

import torch

# The norms are fitted to these. On other images a random network's scores saturate at 1, and NMS may keep any of them.
IMAGES = torch.nn.functional.interpolate(torch.rand(4, 3, 8, 8, generator=torch.Generator().manual_seed(0)), 128)


@torch.no_grad()
def unsettled(model):
    """Fresh weights have zeros that would hide a wrong operator, and give every box the same score."""
    for parameter in model.parameters():
        parameter.add_(0.02 * torch.randn_like(parameter) * parameter.requires_grad)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    getattr(model.train(), model.FIXED)(IMAGES)
    return model.eval()
