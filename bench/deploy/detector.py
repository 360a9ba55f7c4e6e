"""A trained model, ready for images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from bench.allocator import keep_freed_memory
from bench.data.images import Pixels, read_image
from bench.deploy.boxes import Boxes
from bench.deploy.card import Trained
from bench.errors import InputError
from bench.infer.predictor import Predictor, cut_tiles
from bench.suite.runtimes import PLAIN, Runtime
from uavdet.network import Network


def load_network(trained: Trained) -> Network:
    if trained.onnx:
        from bench.infer.onnx import OnnxNetwork

        return OnnxNetwork(trained.onnx)
    from bench.networks import build_detector
    from uavdet.stock import network_of

    return network_of(build_detector(trained.model, trained.folder.weights))


class Detector:
    """Predicts by its run's protocol. Call it with a file, or with (H, W, 3) RGB bytes."""

    def __init__(
        self, trained: Trained, device: torch.device, runtime: Runtime, threshold: float | None = None
    ) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"--threshold: must be from 0 to 1, not {threshold}.")
        self.card, self.classes = trained.card, trained.card.classes
        self.threshold = trained.card.threshold if threshold is None else threshold
        self.runtime = str(runtime)
        keep_freed_memory()
        self._predictor = Predictor(
            load_network(trained), trained.card.protocol, device, PLAIN if trained.onnx else runtime
        )

    def __call__(self, image: str | Path | Pixels) -> Boxes:
        if isinstance(image, str | Path):
            image = read_image(Path(image).expanduser())
        if not (isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size):
            raise InputError("An image is a file's path, or a uint8 array of shape (height, width, 3) in RGB order.")
        return self.detect([image])[0]

    def batch_size(self, image: Pixels) -> int:
        """How many images of this size fill one pass."""
        return self._predictor.frames_per_pass(image.shape[1], image.shape[0])

    def detect(self, images: Sequence[Pixels]) -> list[Boxes]:
        tiles = [cut_tiles(image, self.card.protocol) for image in images]
        sizes = [(image.shape[1], image.shape[0]) for image in images]
        # A box is only ever removed by a better one, so those far under the threshold need no NMS and no merge.
        found = self._predictor.detect(tiles, sizes, floor=0.99 * self.threshold)
        return [Boxes(*(column[each.scores.double() >= self.threshold].numpy() for column in each)) for each in found]
