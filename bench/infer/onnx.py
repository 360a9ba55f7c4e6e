"""A network as an ONNX file: writing one, and running one under onnxruntime."""

import contextlib
import io
import logging
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, Self

import torch
from torch import Tensor, nn

from bench.errors import InputError
from bench.files import read_bytes
from bench.suite.runtimes import require
from bench.suite.settings import Protocol
from uavdet.boxes import Predictions
from uavdet.layers.conv import fused
from uavdet.layers.tokens import pick
from uavdet.network import Network
from uavdet.yolo.dense import DenseNetwork

INPUT, OUTPUTS = "images", ("boxes", "scores", "labels")
OPSET = 18


class _Detecting(nn.Module):
    """`detect` with no Python that depends on the data, for any number of images."""

    def __init__(self, network: Network, protocol: Protocol) -> None:
        super().__init__()
        self.network, self.protocol = fused(network).requires_grad_(False), protocol

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if not isinstance(self.network, DenseNetwork):
            boxes, scores, labels = self.network(images)
            return boxes, scores, labels
        boxes, by_class = self.network(images)
        by_class, cells, cap = by_class.transpose(1, 2), boxes.shape[1], self.protocol.max_detections
        limits = [torch.tensor([value]) for value in (cap, self.network.NMS_IOU, self.protocol.score_floor)]
        # Rows of image, class and cell. Their number is known only when the graph runs, and nothing here uses it.
        kept = torch.onnx.ops.symbolic("NonMaxSuppression", [boxes, by_class, *limits], dtype=torch.int64, shape=(2, 3))
        values = torch.onnx.ops.symbolic("GatherND", [by_class, kept], dtype=torch.float32, shape=(2,))
        survivors = torch.onnx.ops.symbolic(
            "ScatterND", [torch.zeros_like(by_class), kept, values], dtype=torch.float32, shape=by_class.shape
        )
        scores, best = survivors.flatten(1).topk(min(cap, by_class.shape[1] * cells))
        return (
            pick(boxes, best % cells) * (scores > 0)[..., None],
            scores,
            best // cells,
        )


def _traced(module: nn.Module, size: int) -> torch.export.ExportedProgram:
    """For any batch size or, if the code ties that down as `len(x)` does, for one image."""
    program = torch.export.export(module, (torch.rand(2, 3, size, size),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    is_free = any(bounds.upper > 2 for bounds in program.range_constraints.values())
    return program if is_free else torch.export.export(module, (torch.rand(1, 3, size, size),))


def to_onnx(
    trace: Callable[[], torch.export.ExportedProgram], outputs: Sequence[str] | None = None
) -> torch.onnx.ONNXProgram:
    """Without the pages that both steps print."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()), torch.no_grad():
            program = torch.onnx.export(
                trace(), input_names=[INPUT], output_names=outputs, opset_version=OPSET, verbose=False
            )
    finally:
        logging.disable(logging.NOTSET)
    assert program is not None
    return program


def open_session(content: bytes) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch's threads run between calls
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def write_onnx(network: Network, protocol: Protocol, path: Path, metadata: dict[str, str]) -> None:
    program = to_onnx(lambda: _traced(_Detecting(network, protocol).eval(), protocol.input_size), OUTPUTS)
    graph = program.model.graph
    # Each node carries its stack trace, with this machine's paths.
    holders: list[Any] = [program.model, graph, *graph.all_nodes(), *graph.inputs, *graph.initializers.values()]
    for holder in holders:
        holder.metadata_props.clear()
    for value in (value for node in graph for value in node.outputs if not value.is_graph_output()):
        value.shape = None
        value.metadata_props.clear()
    for value in (*graph.inputs, *graph.outputs):
        if value.shape is not None and value.shape.is_dynamic(0):
            value.shape = type(value.shape)(["batch", *value.shape[1:]])
    program.model.metadata_props.update(metadata)
    program.save(path, external_data=False)


class OnnxNetwork(Network):
    """Its floor and cap are those that it was written with."""

    def __init__(self, path: Path) -> None:
        require("ONNX", "onnxruntime")
        super().__init__()
        content = read_bytes(path, "weights")
        try:
            self.session = open_session(content)
        except Exception as error:  # its errors have no common class
            raise InputError(f"{path}: onnxruntime cannot load it: {error}") from None

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def forward(self, images: Tensor) -> Predictions:
        batches = images.split(1) if self.session.get_inputs()[0].shape[0] == 1 else [images]
        outputs = [self.session.run(OUTPUTS, {INPUT: batch.cpu().contiguous().numpy()}) for batch in batches]
        return Predictions(*(torch.cat(list(map(torch.from_numpy, column))) for column in zip(*outputs, strict=True)))

    def detect(self, images: Tensor, floor: float, cap: int) -> Predictions:
        return self(images)

    def features(self, *inputs: object) -> NoReturn:
        raise NotImplementedError("an ONNX file gives detections alone")

    loss = features  # type: ignore[assignment]
