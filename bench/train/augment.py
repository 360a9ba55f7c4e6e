"""Augmentation of a whole batch on the device."""

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.data.images import FILL
from bench.suite.settings import Recipe
from bench.train.batches import Batch


def augment(batch: Batch, recipe: Recipe) -> Tensor:
    """(B, 3, size, size) fp32 in 0..1, channels-last."""
    # Planar while it is worked on: arithmetic across interleaved channels does not vectorise.
    images = batch.pixels.permute(0, 3, 1, 2).contiguous().float().div_(255)
    if not recipe.tiled:
        images = warp(images, batch.warp)
    hue, saturation, value = batch.colour.T[..., None, None, None]
    if recipe.hue:
        images = scale_hue(images, hue)
    images = scale_saturation_and_value(images, saturation, value)
    images = torch.lerp(images, images.flip(3), batch.flip.to(images.dtype)[:, None, None, None])
    return images.contiguous(memory_format=torch.channels_last)


def warp(images: Tensor, settings: Tensor) -> Tensor:
    """Zoom each square image about its centre and shift it, filling with grey. `settings` is (B, 3)."""
    size = images.shape[-1]
    zoom, shift_x, shift_y = settings.T[..., None, None]
    axis = (torch.arange(size, device=images.device) + 0.5) * (2 / size) - 1
    grid = torch.broadcast_tensors((axis - 2 * shift_x) / zoom, (axis[:, None] - 2 * shift_y) / zoom)
    return F.grid_sample(images - FILL / 255, torch.stack(grid, dim=-1), align_corners=False).add_(FILL / 255)


def scale_saturation_and_value(images: Tensor, saturation: Tensor, value: Tensor) -> Tensor:
    """Multiply HSV's S and V, each capped at 1, without leaving RGB."""
    high, low = images.amax(1, keepdim=True), images.amin(1, keepdim=True)
    saturation = torch.minimum(saturation, high / (high - low).clamp(min=1e-6))
    value = torch.minimum(value, 1 / high.clamp(min=1e-6))
    return torch.addcmul(high * value, images - high, saturation * value)


def scale_hue(images: Tensor, gain: Tensor) -> Tensor:
    """Multiply HSV's H, round the colour circle."""
    red, green, blue = images.split(1, dim=1)
    high = images.amax(1, keepdim=True)
    chroma = (high - images.amin(1, keepdim=True)).clamp(min=1e-6)
    sector = torch.where(high == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    sixths = torch.where(high == red, green - blue, sector) / chroma % 6 * gain
    phase = (sixths + torch.arange(5, 0, -2, device=images.device)[:, None, None]) % 6
    return high - chroma * torch.minimum(phase, 4 - phase).clamp(0, 1)
