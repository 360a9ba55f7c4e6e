"""Running a model over frames, under one protocol and on one runtime."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from bench.data.dataset import Frame, Split
from bench.data.detections import Detections
from bench.data.images import FILL, Pixels, decode_frame, rescale, stretch
from bench.infer.engines import COMPILERS, put_on
from bench.infer.merge import merge
from bench.infer.tiling import MIN_VOTE_SHARE, levels, tile_count
from bench.networks import loader, to_input
from bench.own.layout import laid_out
from bench.precision import computing
from bench.suite.runtimes import PLAIN, Runtime
from bench.suite.settings import Protocol
from uavdet.boxes import Predictions
from uavdet.layers.conv import fused
from uavdet.network import Network

# Pixels in one forward pass: few enough for a CPU's cache, and enough to occupy a GPU.
PIXELS_PER_PASS = {"cpu": 2**19, "cuda": 2**23}


def cut_tiles(image: Pixels, protocol: Protocol) -> Tensor:
    """(H, W, 3) -> (tiles, size, size, 3) uint8."""
    size = protocol.input_size
    if not protocol.tiled:
        return torch.from_numpy(stretch(image, size))[None]
    height, width = image.shape[:2]
    tiles = np.full((tile_count(protocol, width, height), size, size, 3), FILL, dtype=np.uint8)
    slots = iter(tiles)
    for level in levels(protocol, width, height):
        scaled = rescale(image, level.width, level.height)
        for left, top in level.corners:
            window = scaled[top : top + size, left : left + size]
            next(slots)[: window.shape[0], : window.shape[1]] = window
    return torch.from_numpy(tiles)


@dataclass(frozen=True)
class _TiledFrames(Dataset[Tensor]):
    frames: Sequence[Frame]
    protocol: Protocol

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> Tensor:
        return cut_tiles(decode_frame(self.frames[index]), self.protocol)


class Predictor:
    """A fused copy of `network` on `device`."""

    def __init__(self, network: Network, protocol: Protocol, device: torch.device, runtime: Runtime = PLAIN) -> None:
        self.network = laid_out(fused(network), device)
        put_on(self.network, runtime)
        self.protocol, self.device, self.runtime = protocol, device, runtime
        self.tiles_per_pass = max(1, PIXELS_PER_PASS[device.type] // protocol.input_size**2)

    def frames_per_pass(self, width: int, height: int) -> int:
        return max(1, self.tiles_per_pass // tile_count(self.protocol, width, height))

    def _inputs(self, tiles: Sequence[Tensor]) -> Tensor:
        if self.device.type == "cpu" and self.runtime.engine in COMPILERS:
            # After work of their own, torch's threads spin for milliseconds on the cores that the engine needs.
            return torch.from_numpy(np.concatenate([part.numpy() for part in tiles]) / np.float32(255)).permute(
                0, 3, 1, 2
            )
        return to_input(torch.cat([part.to(self.device, non_blocking=True) for part in tiles]))

    def _passes[T](self, call: Callable[[Tensor], T], inputs: Tensor) -> list[T]:
        with computing(self.device, self.runtime.precision, is_tuned=self.runtime != PLAIN):
            return list(map(call, inputs.tensor_split(-(-len(inputs) // self.tiles_per_pass))))

    @torch.inference_mode()
    def forward(self, inputs: Tensor) -> list[object]:
        """The network's raw outputs for (tiles, 3, size, size) on the device: what FPS times."""
        return self._passes(self.network, inputs)

    @torch.inference_mode()
    def detect(self, tiles: Sequence[Tensor], sizes: Sequence[tuple[int, int]], floor: float = 0) -> list[Predictions]:
        """The merged detections of a few frames, from their tiles and (width, height). Any under `floor` may go."""
        floor *= MIN_VOTE_SHARE if self.protocol.tiled else 1
        protocol = self.protocol.model_copy(update={"score_floor": max(floor, self.protocol.score_floor)})
        inputs = self._inputs(tiles)
        limits = (protocol.score_floor, protocol.max_detections)
        passes = self._passes(lambda chunk: self.network.detect(chunk, *limits), inputs)
        raw = (torch.cat(column) for column in zip(*passes, strict=True))
        columns = (column.cpu().split([len(part) for part in tiles]) for column in raw)
        return [merge(Predictions(*row), protocol, *size) for size, *row in zip(sizes, *columns, strict=True)]

    def predict(self, split: Split, advance: Callable[[int], None] = lambda tiles: None) -> Detections:
        """The detections of every frame. `advance` hears how many more tiles are done."""
        sizes = [(frame.width, frame.height) for frame in split.frames]
        together = min(self.frames_per_pass(*size) for size in set(sizes))
        frames = _TiledFrames(split.frames, self.protocol)
        parts: list[Detections] = []
        for tiles in loader(frames, self.device, batch_size=together, collate_fn=list):
            for found in self.detect(tiles, sizes[len(parts) : len(parts) + len(tiles)]):
                boxes = found.boxes.double().numpy()
                boxes[:, 2:] -= boxes[:, :2]
                frame = np.full(len(boxes), len(parts))
                parts.append(Detections(frame, boxes, found.scores.double().numpy(), found.labels.numpy()))
            advance(sum(map(len, tiles)))
        return Detections.join(parts)
