"""Giving our module and a peer's the same weights, though their layers have other names."""

import torch
from torch import nn


def _layers(modules):
    return [layer for layer in nn.ModuleList(modules).modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)]


def layers_in_call_order(model, images, last=()):
    """The layers of the modules `last` come at the end, in the order given."""
    called, moved = [], _layers(last)
    hooks = [layer.register_forward_hook(lambda layer, *_: called.append(layer)) for layer in _layers([model])]
    with torch.no_grad():
        model(images)
    for hook in hooks:
        hook.remove()
    return [layer for layer in called if layer not in moved and layer.weight.requires_grad] + moved


def make_twins(ours, theirs):
    """Give each pair of layers the same random weights. Batch norms will take the statistics of the next batch."""
    for our, their in zip(ours, theirs, strict=True):
        if isinstance(our, nn.BatchNorm2d):
            nn.init.uniform_(our.weight, 0.5, 1.5)
            nn.init.normal_(our.bias, std=0.3)
            our.momentum = their.momentum = 1.0
        else:
            nn.init.normal_(our.weight, std=our.weight[0].numel() ** -0.5)
        their.load_state_dict(our.state_dict())


def calibrate(images, *models):
    """With the statistics of real activations, no layer's output fades, so a fault anywhere reaches the end."""
    with torch.no_grad():
        for model in models:
            model.train()(images)
            model.eval()
