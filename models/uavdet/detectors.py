"""The MMDetection face of each model family: data samples in and out, and nothing else."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from mmdet.models.detectors import BaseDetector
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmengine.structures import InstanceData
from torch import Tensor

from uavdet.boxes import Targets, to_centres
from uavdet.network import Network
from uavdet.rtdetr.model import RTDETRNetwork
from uavdet.spotter.model import SpotterNetwork
from uavdet.yolo.model import YOLONetwork
from uavdet.yolo.v7 import YOLOv7Network


class NetworkDetector(BaseDetector):
    """A detector round one of our networks, to which other keywords go."""

    NETWORK: ClassVar[Callable[..., Network]]

    def __init__(
        self,
        data_preprocessor: dict[str, Any] | None = None,
        init_cfg: dict[str, Any] | None = None,
        train_cfg: None = None,  # mmdet's tools pass it to every detector
        test_cfg: dict[str, Any] | None = None,
        **network: Any,
    ) -> None:
        super().__init__(data_preprocessor=data_preprocessor, init_cfg=init_cfg)
        self.test_cfg: dict[str, Any] = {"score_thr": 0.0, "max_per_img": 300} | (test_cfg or {})
        self.network = type(self).NETWORK(**network)

    def extract_feat(self, batch_inputs: Tensor) -> Sequence[Tensor]:
        return self.network.features(batch_inputs)

    def _forward(self, batch_inputs: Tensor, batch_data_samples: SampleList | None = None) -> tuple[Tensor, ...]:
        return tuple(self.network(batch_inputs))

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> dict[str, Tensor]:
        height, width = batch_inputs.shape[2:]
        truth = [sample.gt_instances for sample in batch_data_samples]
        boxes = [to_centres(item.bboxes) / item.bboxes.new_tensor([width, height] * 2) for item in truth]
        return self.network.loss(batch_inputs, Targets.pad(boxes, [item.labels for item in truth]))

    def predict(self, batch_inputs: Tensor, batch_data_samples: SampleList, rescale: bool = True) -> SampleList:
        floor, cap = self.test_cfg["score_thr"], self.test_cfg["max_per_img"]
        found, results = self.network.detect(batch_inputs, floor, cap), []
        for sample, boxes, scores, labels in zip(batch_data_samples, *found, strict=True):
            height, width = sample.img_shape
            boxes = boxes.clamp(min=0).minimum(boxes.new_tensor([width, height] * 2))
            if rescale:
                boxes = boxes / boxes.new_tensor(sample.scale_factor).repeat(2)
            result = InstanceData(bboxes=boxes, scores=scores, labels=labels)[scores.argsort(descending=True)[:cap]]
            results.append(result[result.scores > floor])
        return self.add_pred_to_datasample(batch_data_samples, results)


@MODELS.register_module()
class RTDETR(NetworkDetector):
    """RT-DETR and the models made by filling its slots."""

    NETWORK = RTDETRNetwork


@MODELS.register_module()
class YOLO(NetworkDetector):
    """YOLOv5 (anchor-free), v8 and 11."""

    NETWORK = YOLONetwork


@MODELS.register_module()
class YOLOv7(NetworkDetector):
    NETWORK = YOLOv7Network


@MODELS.register_module()
class Spotter(NetworkDetector):
    NETWORK = SpotterNetwork
