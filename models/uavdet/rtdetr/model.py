"""RT-DETR assembled from its slots, as a plain module on tensors."""

import torch
from torch import Tensor, nn

from uavdet.boxes import Predictions, Targets, to_corners
from uavdet.layers.tokens import no_autocast
from uavdet.rtdetr.decoder import Decoder
from uavdet.rtdetr.denoising import denoising_queries
from uavdet.rtdetr.encoder import EncoderLayer, HybridEncoder, NeckShape
from uavdet.rtdetr.loss import set_losses
from uavdet.slots import PartConfig, part


class RTDETRNetwork(nn.Module):
    """Takes (B, 3, H, W) RGB images in 0..1, with H and W multiples of 32."""

    def __init__(
        self,
        *,
        num_classes: int,
        backbone: PartConfig,
        attention: PartConfig,
        upsample: PartConfig,
        neck: PartConfig,
        loss: PartConfig,
        hidden: int,
        heads: int,
        feedforward: int,
        expansion: float,
        repeats: int,
        decoder_layers: int,
        queries: int,
        denoising: int,
    ) -> None:
        super().__init__()
        self.num_classes, self.denoising = num_classes, denoising
        self.backbone = part("backbone", backbone)()
        shape = NeckShape(
            backbone=self.backbone.channels, hidden=hidden, heads=heads, expansion=expansion, repeats=repeats
        )
        self.encoder = HybridEncoder(
            shape,
            layer=EncoderLayer(part("attention", attention)(hidden, heads), hidden, feedforward),
            upsample=part("upsample", upsample),
            neck=part("neck", neck)(shape),
        )
        self.decoder = Decoder(
            classes=num_classes,
            hidden=hidden,
            heads=heads,
            feedforward=feedforward,
            layers=decoder_layers,
            queries=queries,
        )
        self.terms = part("loss", loss)()

    def forward(self, images: Tensor) -> Predictions:
        """One box for each query, with its best class. There is no NMS."""
        _, decoded = self.decoder(self.encoder(self.backbone(images)))
        scores, labels = decoded.logits[-1].sigmoid().max(-1)
        left, top, right, bottom = to_corners(decoded.boxes[-1]).unbind(-1)
        height, width = images.shape[2:]
        boxes = torch.stack([left * width, top * height, right * width, bottom * height], dim=-1)
        return Predictions(boxes, scores, labels)

    def loss(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        """Scalar loss terms, to be added up. They are finite for a batch with no targets."""
        denoising = None
        if self.denoising:
            denoising = denoising_queries(
                targets, pairs=self.denoising, queries=self.decoder.queries, classes=self.num_classes
            )
        proposals, decoded = self.decoder(self.encoder(self.backbone(images)), denoising)
        with no_autocast(images):
            return set_losses(self.terms, proposals, decoded, targets, denoising)
