"""Our backbones against timm's, in fp64, with the same random weights."""

import pytest
import torch
from peers.twins import calibrate, layers_in_call_order, make_twins
from torch import nn

from uavdet.backbones.efficientvit import CascadedHead, EfficientViT
from uavdet.backbones.fasternet import FasterNet
from uavdet.backbones.hgnet import HGNetV2

pytestmark = pytest.mark.peers


def compare(ours, theirs, side=96):
    """Returns how many maps were compared, from the deepest."""
    ours, theirs, images = ours.double(), theirs.double(), torch.rand(2, 3, side, side, dtype=torch.float64)
    our_layers, their_layers = (layers_in_call_order(model, images) for model in (ours, theirs))
    make_twins(our_layers, their_layers)
    for our, their in zip(our_layers, their_layers, strict=True):
        their.eps = getattr(our, "eps", None)
    calibrate(images, ours, theirs)
    images = torch.rand_like(images)
    expected = theirs(images)
    torch.testing.assert_close(ours(images)[-len(expected) :], list(expected), rtol=1e-8, atol=1e-8)
    return len(expected)


def test_hgnetv2():
    import timm

    assert compare(HGNetV2(), timm.create_model("hgnetv2_b4", features_only=True)) == 4


def test_fasternet():
    import timm

    ours = FasterNet()
    ours.norms = nn.ModuleList(nn.Identity() for _ in ours.norms)  # only the detection model has these
    assert compare(ours, timm.create_model("fasternet_t0", features_only=True, drop_path_rate=0)) == 4


def test_efficientvit():
    import timm
    from timm.models.efficientvit_msra import CascadedGroupAttention

    # At 288 px every map is wider than a window, and none is a whole number of them.
    theirs = timm.create_model("efficientvit_m0", features_only=True, img_size=576, kernels=(7, 5, 3, 3))
    theirs.patch_embed_conv4.conv.stride = (1, 1)  # the classifier's stem has stride 16
    ours = EfficientViT()
    heads = iter(module for module in ours.modules() if isinstance(module, CascadedHead))
    for attention in (module for module in theirs.modules() if isinstance(module, CascadedGroupAttention)):
        for biases in nn.init.normal_(attention.attention_biases):
            next(heads).by_distance.data = biases.detach().clone()
    assert compare(ours, theirs, side=288) == 3
