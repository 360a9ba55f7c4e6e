"""MMDetection's own detectors behind the interface of ours, so that they take the same training and inference."""

import contextlib
import copy
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmdet.models.detectors import BaseDetector, DetectionTransformer, SingleStageDetector, SparseRCNN
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from torch import Tensor

from uavdet.boxes import Predictions, Targets, to_corners
from uavdet.detectors import NetworkDetector
from uavdet.kernels.switch import is_tuned
from uavdet.kernels.wide_layers import WideLayersInBf16
from uavdet.layers.conv import Fusable
from uavdet.layers.folding import fold_norms
from uavdet.layers.tokens import full_precision, no_autocast
from uavdet.network import Network


class StockNetwork(Network, Fusable):
    """Shares the weights of `detector`. Past its neck, only wide layers ever run in half precision."""

    FIXED = "features"

    def __init__(self, detector: BaseDetector) -> None:
        super().__init__()
        self.detector = detector
        self.training = detector.training

    def features(self, images: Tensor) -> list[Tensor]:
        preprocessor = self.detector.data_preprocessor
        # Its preprocessor is given BGR, so one that converts nothing hands BGR on.
        pixels = 255 * (images if preprocessor._channel_conversion else images.flip(1))
        normalised = (pixels - preprocessor.mean) / preprocessor.std if preprocessor._enable_normalize else pixels
        maps = self.detector.extract_feat(normalised)
        return [full_precision(level) for level in maps]

    def _call(self, method: str, images: Tensor, truth: Sequence[InstanceData] = (), **options: Any) -> Any:
        size = (int(images.shape[2]), int(images.shape[3]))
        facts = dict.fromkeys(("img_shape", "ori_shape", "pad_shape", "batch_input_shape"), size)
        placing = {"scale_factor": (1.0, 1.0), "border": (0, size[0], 0, size[1])}
        samples = [DetDataSample(metainfo=facts | placing) for _ in range(len(images))]
        for sample, instances in zip(samples, truth, strict=False):
            sample.gt_instances = instances
        # A shallow copy that is handed its features, so that the rest of it can run outside autocast.
        heads, features = copy.copy(self.detector), tuple(self.features(images))
        heads.extract_feat = lambda _: features
        is_mixed = is_tuned(images) and torch.is_autocast_enabled("cpu")
        with no_autocast(images), WideLayersInBf16() if is_mixed else contextlib.nullcontext():
            return getattr(heads, method)(images, samples, **options)

    def forward(self, images: Tensor) -> list[Tensor]:
        return _tensors(self._call("_forward", images))

    def loss(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        truth = [
            InstanceData(bboxes=corners[valid], labels=labels[valid])
            for corners, labels, valid in zip(to_corners(targets.in_pixels(images)), *targets[1:], strict=True)
        ]
        terms = self.detector.parse_losses(self._call("loss", images, truth))[1]
        return {name: term for name, term in terms.items() if "loss" in name and name != "loss"}

    def detect(self, images: Tensor, floor: float, cap: int) -> Predictions:
        detector = self.detector
        head = detector.roi_head if hasattr(detector, "roi_head") else detector.bbox_head
        head.test_cfg.update(score_thr=floor, max_per_img=min(cap, _candidates(detector) or cap))
        found = [sample.pred_instances for sample in self._call("predict", images, rescale=False)]
        found = [each[each.scores.topk(cap).indices] if len(each) > cap else each for each in found]  # YOLOX has no cap
        return Predictions.pad([(each.bboxes, each.scores, each.labels) for each in found], cap)

    def scores(self, images: Tensor, floor: float, cap: int) -> Tensor:
        if not isinstance(self.detector, SingleStageDetector):
            return super().scores(images, floor, cap)
        # A dense head detaches its outputs to predict, so these are its anchors' scores before NMS.
        head = self.detector.bbox_head
        levels = (
            level.movedim(1, -1).reshape(len(images), -1, head.cls_out_channels)
            for level in head(self.features(images))[0]
        )
        logits = torch.cat(list(levels), dim=1)
        return (logits.sigmoid() if head.use_sigmoid_cls else logits.softmax(-1)[..., :-1]).flatten(1)

    @torch.no_grad()
    def fuse(self) -> None:
        for child in self.detector.children():
            fold_norms(child)

    def parts(self) -> Mapping[str, Sequence[str]]:
        return {name: [f"detector.{name}"] for name, _ in self.detector.named_children()}


def _candidates(detector: BaseDetector) -> int | None:
    """How many boxes a detector with queries has. It fails if asked for more."""
    if isinstance(detector, DetectionTransformer):
        queries, head = detector.num_queries, detector.bbox_head
    elif isinstance(detector, SparseRCNN):
        queries, head = detector.rpn_head.num_proposals, detector.roi_head.bbox_head[-1]
    else:
        return None
    return queries * (head.num_classes if head.loss_cls.use_sigmoid else 1)


def _tensors(nested: Any) -> list[Tensor]:
    if isinstance(nested, list | tuple):
        return [tensor for item in nested for tensor in _tensors(item)]
    return [] if nested is None else [nested]


def network_of(detector: BaseDetector) -> Network:
    """The plain module on tensors that shares a detector's weights."""
    return detector.network if isinstance(detector, NetworkDetector) else StockNetwork(detector)
