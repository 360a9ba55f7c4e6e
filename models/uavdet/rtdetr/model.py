"""RT-DETR assembled from its slots, as a plain module on tensors."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from uavdet.boxes import Predictions, Targets, scaled, to_corners
from uavdet.layers.tokens import no_autocast
from uavdet.network import Network
from uavdet.rtdetr.decoder import Decoder
from uavdet.rtdetr.denoising import denoising_queries
from uavdet.rtdetr.encoder import EncoderLayer, HybridEncoder, NeckShape
from uavdet.rtdetr.loss import set_losses
from uavdet.slots import PartConfig, part


class RTDETRNetwork(Network):
    """The sides of its input are multiples of 32."""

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
        context: PartConfig = "none",
        gate: PartConfig = "none",
        downsample: PartConfig = "conv",
        align: PartConfig = "none",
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
            downsample=part("downsample", downsample),
            neck=part("neck", neck),
            context=part("context", context)(hidden, heads),
            gate=part("gate", gate)(hidden),
            align=part("align", align)(hidden),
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

    def features(self, images: Tensor) -> list[Tensor]:
        return self.encoder(self.backbone(images))

    def forward(self, images: Tensor) -> Predictions:
        """One box for each query, with its best class."""
        _, decoded = self.decoder(self.features(images))
        scores, labels = decoded.logits[-1].sigmoid().max(-1)
        return Predictions(scaled(to_corners(decoded.boxes[-1]), images.shape[3], images.shape[2]), scores, labels)

    def detect(self, images: Tensor, floor: float, cap: int) -> Predictions:
        return self(images)

    def loss(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        denoising = None
        if self.denoising:
            denoising = denoising_queries(
                targets, pairs=self.denoising, queries=self.decoder.queries, classes=self.num_classes
            )
        proposals, decoded = self.decoder(self.features(images), denoising)
        with no_autocast(images):
            return set_losses(self.terms, proposals, decoded, targets, denoising)

    def parts(self) -> Mapping[str, Sequence[str]]:
        return {
            "backbone": ["backbone"],
            "attention": ["encoder.layer"],
            "context": ["encoder.enrich.context"],
            "gate": ["encoder.enrich.gate"],
            "upsample": ["encoder.upsample5", "encoder.upsample4"],
            "neck": ["encoder.neck"],
            "downsample": ["encoder.down3", "encoder.down4"],
            "align": ["encoder.align"],
            "rest of the encoder": ["encoder"],
            "decoder": ["decoder"],
        }
