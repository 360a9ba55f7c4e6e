"""The MMDetection face of each model family: data samples in and out, and nothing else."""

from typing import Any

from mmdet.models.detectors import BaseDetector
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmengine.structures import InstanceData
from torch import Tensor

from uavdet.boxes import Targets, to_centres
from uavdet.rtdetr.model import RTDETRNetwork


@MODELS.register_module()
class RTDETR(BaseDetector):
    """RT-DETR and the models made by filling its slots. Other keywords go to `RTDETRNetwork`."""

    def __init__(
        self,
        data_preprocessor: dict[str, Any] | None = None,
        init_cfg: dict[str, Any] | None = None,
        train_cfg: None = None,  # mmdet's tools pass these two to every detector
        test_cfg: None = None,
        **network: Any,
    ) -> None:
        super().__init__(data_preprocessor=data_preprocessor, init_cfg=init_cfg)
        self.network = RTDETRNetwork(**network)

    def extract_feat(self, batch_inputs: Tensor) -> list[Tensor]:
        return self.network.encoder(self.network.backbone(batch_inputs))

    def _forward(self, batch_inputs: Tensor, batch_data_samples: SampleList | None = None) -> tuple[Tensor, ...]:
        return tuple(self.network(batch_inputs))

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> dict[str, Tensor]:
        height, width = batch_inputs.shape[2:]
        truth = [sample.gt_instances for sample in batch_data_samples]
        boxes = [to_centres(item.bboxes) / item.bboxes.new_tensor([width, height] * 2) for item in truth]
        return self.network.loss(batch_inputs, Targets.pad(boxes, [item.labels for item in truth]))

    def predict(self, batch_inputs: Tensor, batch_data_samples: SampleList, rescale: bool = True) -> SampleList:
        results = []
        for sample, boxes, scores, labels in zip(batch_data_samples, *self.network(batch_inputs), strict=True):
            height, width = sample.img_shape
            boxes = boxes.clamp(min=0).minimum(boxes.new_tensor([width, height] * 2))
            if rescale:
                boxes = boxes / boxes.new_tensor(sample.scale_factor).repeat(2)
            result = InstanceData(bboxes=boxes, scores=scores, labels=labels)
            results.append(result[scores.argsort(descending=True)])
        return self.add_pred_to_datasample(batch_data_samples, results)
