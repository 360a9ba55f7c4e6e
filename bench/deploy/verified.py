"""Writing an ONNX file only if it detects what PyTorch does."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bench.data import scenes
from bench.deploy.card import Trained
from bench.deploy.detector import load_network
from bench.errors import RunError
from bench.files import atomic
from bench.infer.onnx import OnnxNetwork, write_onnx
from bench.networks import to_input
from bench.own.loading import short_cause
from bench.suite.runtimes import ENGINES, require
from bench.suite.settings import Protocol
from uavdet.boxes import Predictions
from uavdet.layers.conv import fused
from uavdet.network import Network
from uavdet.yolo.dense import DenseNetwork

PIXELS, SCORE = 0.1, 1e-3  # the most that two runtimes may differ by
# Rounding may swap two queries at the edge of a top-k, or two boxes in NMS. A wrong graph misses nearly all.
MIN_MATCHED = 0.9
COMPARED = 50  # of each image, the best


def write_verified_onnx(trained: Trained, path: Path) -> str:
    """Returns a sentence on how well the two agree."""
    require("ONNX", *ENGINES["onnxruntime"].packages)
    card, network = trained.card, load_network(Trained(trained.card, trained.folder))
    with atomic(path) as draft:
        try:
            write_onnx(network, card.protocol, draft, {"card": card.model_dump_json(exclude={"model"})})
        except RuntimeError as error:
            raise RunError(f"torch cannot export {card.run} to ONNX: {short_cause(error)}") from None
        matched = agreement(network, OnnxNetwork(draft), card.protocol)
        sentence = (
            f"On drawn scenes, {matched.sum()} of the {len(matched)} best boxes under onnxruntime are "
            f"PyTorch's, within {PIXELS} px and {SCORE} of score."
        )
        if matched.sum() < MIN_MATCHED * len(matched):
            raise RunError(f"{path}: is not written, since it is not the model. {sentence}")
    return sentence


@torch.inference_mode()
def agreement(network: Network, other: Network, protocol: Protocol) -> np.ndarray:
    """For each of the best boxes of `other`, whether `network` has it; all false for an image whose best is lacking.

    Among equal scores NMS may keep any, so a dense model's boxes are looked for among all that it had before it.
    Batches are of sizes that the export was not.
    """
    random, size, network, matched = np.random.default_rng(0), protocol.input_size, fused(network), []
    for count in (1, 3):
        frames = [scenes.frame(random, scenes.backdrop(random, 320, 320))[0].resize((size, size)) for _ in range(count)]
        images = to_input(torch.from_numpy(np.array(frames)))
        theirs, raw = other.detect(images, protocol.score_floor, protocol.max_detections), network(images)
        ours = _before_nms(*raw) if isinstance(network, DenseNetwork) else raw
        for index in range(count):
            found, among = (Predictions(*(column[index] for column in each)) for each in (theirs, ours))
            if among.scores.max() >= protocol.score_floor or found.scores.any():
                matched.append(best_among(found, among) & ((found.scores.max() - among.scores.max()).abs() <= SCORE))
    return np.concatenate([np.zeros(0, dtype=bool), *matched])


def _before_nms(boxes: Tensor, by_class: Tensor) -> Predictions:
    labels = torch.arange(by_class.shape[2]).expand_as(by_class)
    return Predictions(boxes.repeat_interleave(by_class.shape[2], 1), by_class.flatten(1), labels.flatten(1))


def best_among(found: Predictions, among: Predictions) -> Tensor:
    """Of one image: for each of the best of `found`, and at least one, whether the other has it."""
    best = found.scores.topk(min(COMPARED, max(1, int((found.scores > 0).sum())))).indices
    boxes, scores, labels = (column[best, None] for column in found)
    near = ((boxes - among.boxes).abs().amax(-1) <= PIXELS) & ((scores - among.scores).abs() <= SCORE)
    return (near & (labels == among.labels)).any(1)
