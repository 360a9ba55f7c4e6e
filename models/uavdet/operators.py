"""The compiled operators of mmcv that MMDetection's detectors call, served by torch and torchvision.

Each has the signature that mmcv calls it with, and most fill a buffer that mmcv has made.
"""

import torch
from torch import Tensor
from torchvision import ops

from uavdet.layers.tokens import full_precision

AVERAGE_POOLING = 1


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    if offset:
        raise NotImplementedError("NMS with offset=1 needs compiled mmcv. Install it in place of mmcv-lite.")
    return ops.nms(full_precision(boxes), full_precision(scores), iou_threshold)


def roi_align_forward(
    maps: Tensor,
    rois: Tensor,
    output: Tensor,
    *argmax: Tensor,
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> None:
    if pool_mode != AVERAGE_POOLING:
        raise NotImplementedError("RoIAlign with max pooling needs compiled mmcv. Install it in place of mmcv-lite.")
    size = (aligned_height, aligned_width)
    output.copy_(
        ops.roi_align(full_precision(maps), full_precision(rois), size, spatial_scale, sampling_ratio, aligned)
    )


def roi_align_backward(
    gradient: Tensor,
    rois: Tensor,
    argmax_y: Tensor,
    argmax_x: Tensor,
    output: Tensor,
    *,
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> None:
    settings = (spatial_scale, aligned_height, aligned_width, *output.shape, sampling_ratio, aligned)
    output.copy_(torch.ops.torchvision._roi_align_backward(full_precision(gradient), full_precision(rois), *settings))


def _focal_loss(logits: Tensor, labels: Tensor, weights: Tensor, gamma: float, alpha: float) -> Tensor:
    """A label equal to the number of classes is background."""
    hit = labels[:, None] == torch.arange(logits.shape[1], device=logits.device)
    loss = ops.sigmoid_focal_loss(logits, hit.to(logits.dtype), alpha, gamma)
    return loss * weights[labels, None] if weights.numel() else loss


def sigmoid_focal_loss_forward(
    logits: Tensor, labels: Tensor, weights: Tensor, output: Tensor, *, gamma: float, alpha: float
) -> None:
    output.copy_(_focal_loss(logits, labels, weights, gamma, alpha))


def sigmoid_focal_loss_backward(
    logits: Tensor, labels: Tensor, weights: Tensor, output: Tensor, *, gamma: float, alpha: float
) -> None:
    with torch.enable_grad():
        logits = logits.detach().requires_grad_()
        output.copy_(torch.autograd.grad(_focal_loss(logits, labels, weights, gamma, alpha).sum(), logits)[0])


SERVED = (nms, roi_align_forward, roi_align_backward, sigmoid_focal_loss_forward, sigmoid_focal_loss_backward)
