"""One table's pictures, into a folder under `work_dirs`."""

import json
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import matplotlib
import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bench.data.images import FILL, Pixels, decode_frame, rescale, stretch
from bench.execute.jobs import Pictures, Run
from bench.measure.matching import Floats
from bench.measure.operating import Outcome
from bench.networks import build_detector, to_input
from bench.pictures.choice import RULE, Chosen, choose_frames
from bench.pictures.maps import hires_cam, last_dysample, upsampled
from bench.pictures.panels import add_legend, draw_outcome, grid, show, window, with_inset
from bench.report.pictures import CAPTIONS
from bench.report.style import COLOURS, STYLE, save_figure
from bench.store.records import ScoreRecord
from uavdet.layers.conv import fused
from uavdet.network import Network
from uavdet.stock import network_of

Area = tuple[int, int, int, int]


@dataclass(frozen=True)
class _Model:
    name: str
    run: Run
    device: torch.device

    @cached_property
    def threshold(self) -> float:
        record = self.run.store.get(ScoreRecord, self.run.score.key)
        assert record is not None and record.threshold is not None
        return record.threshold

    @cached_property
    def outcome(self) -> Outcome:
        return self.run.scoring("test").outcome(self.threshold)

    @cached_property
    def network(self) -> Network:
        detector = build_detector(self.run.model, self.run.weights)
        return fused(network_of(detector)).to(self.device).requires_grad_(False)

    def view(self, pixels: Pixels, focus: Floats) -> tuple[torch.Tensor, Area]:
        """One input as inference would cut it, with `focus` in it, and the area of the frame that it covers."""
        size = self.run.protocol.input_size
        if not self.run.protocol.tiled:
            return self._input(stretch(pixels, size)), (0, 0, pixels.shape[1], pixels.shape[0])
        side = max(size, round(2 * focus[2:].max()))
        left, top, right, bottom = window(focus, side, pixels)
        tile = np.full((side, side, 3), FILL, dtype=np.uint8)
        tile[: bottom - top, : right - left] = pixels[top:bottom, left:right]
        return self._input(rescale(tile, size, size)), (left, top, left + side, top + side)

    def _input(self, tile: Pixels) -> torch.Tensor:
        return to_input(torch.from_numpy(tile)[None].to(self.device))


def write_pictures(job: Pictures, device: torch.device) -> None:
    models = [_Model(name, run, device) for name, run in job.runs.items()]
    scoring = models[0].run.scoring("test")
    chosen = choose_frames(scoring.split, scoring.truth, [model.outcome for model in models])
    frames = [(each, decode_frame(scoring.split.frames[each.frame])) for each in chosen]
    names = "; ".join(
        f"{c.reason}: {models[0].run.dataset.name_of(scoring.split.frames[c.frame].path)}" for c in chosen
    )
    draft = job.folder.with_name(f".{uuid.uuid4().hex}")
    try:
        with matplotlib.rc_context(STYLE):
            figures = {
                "detections": (_detections(job.title, models, frames), f"{RULE} The frames are {names}."),
                "heatmaps": (
                    _heat_maps(job.title, models[:1] + models[1:][-1:], frames),
                    "HiResCAM of the maps that the head reads, for the scores of the detections over the threshold, or "
                    "of the best one if there is none. Each map is scaled to its own maximum. The frames are those of "
                    "the detections; a tiled model sees one tile round the same place. True boxes are outlined.",
                ),
                "upsampling": (
                    _upsampling(job.title, models, frames[-1]),
                    "The length of the feature vector where the last model with DySample enlarges its finest map, on "
                    "one scale. For 4x, each is applied twice. The difference has its own scale.",
                ),
            }
            for name, (figure, _) in figures.items():
                save_figure(figure, draft, name)
        captions = {name: caption for name, (figure, caption) in figures.items() if figure}
        (draft / CAPTIONS).write_text(json.dumps(captions))
        if not job.folder.exists():
            draft.rename(job.folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _shapes(frames: Sequence[tuple[Chosen, Pixels]]) -> list[float]:
    return [pixels.shape[1] / pixels.shape[0] for _, pixels in frames]


def _detections(title: str, models: Sequence[_Model], frames: Sequence[tuple[Chosen, Pixels]]) -> Figure:
    figure, panels = grid(title, [model.name for model in models], [c.reason for c, _ in frames], _shapes(frames))
    truth = models[0].run.scoring("test").truth
    for model, row in zip(models, panels, strict=True):
        for (chosen, pixels), axes in zip(frames, row, strict=True):
            draw_outcome(with_inset(axes, pixels, chosen.focus), chosen.frame, truth, model.outcome)
    add_legend(figure)
    return figure


def _heat_maps(title: str, models: Sequence[_Model], frames: Sequence[tuple[Chosen, Pixels]]) -> Figure:
    shapes = [1.0] * len(frames) if any(model.run.protocol.tiled for model in models) else _shapes(frames)
    figure, panels = grid(title, ["image", *(m.name for m in models)], [c.reason for c, _ in frames], shapes)
    for (chosen, pixels), column in zip(frames, panels.T, strict=True):
        boxes = models[0].run.dataset.split("test").frames[chosen.frame].boxes
        for model, axes in zip([models[0], *models], column, strict=True):
            image, area = model.view(pixels, chosen.focus)
            picture, is_plain = image[0].permute(1, 2, 0).cpu().numpy(), axes is column[0]
            show(axes, picture if is_plain else picture.mean(2), area, cmap="gray", vmin=0, vmax=1)
            if not is_plain:
                heat = hires_cam(model.network, image, model.run.protocol, model.threshold).cpu().numpy()
                show(axes, heat / max(heat.max(), 1e-30), area, cmap="inferno", vmin=0, vmax=1, alpha=0.7)
            for left, top, width, height in boxes:
                axes.add_patch(Rectangle((left, top), width, height, fill=False, color=COLOURS[5], linewidth=0.7))
    return figure


def _upsampling(title: str, models: Sequence[_Model], frame: tuple[Chosen, Pixels]) -> Figure | None:
    model = next(
        (m for m in reversed(models) if m.run.model.config.get("upsample", {}).get("type") == "dysample"), None
    )
    upsampler = last_dysample(model.network) if model else None
    if model is None or upsampler is None:
        return None
    image, area = model.view(frame[1], frame[0].focus)
    maps = upsampled(model.network, upsampler, image)
    rows = [
        {"input": image[0].permute(1, 2, 0), "bilinear, 2x": maps.bilinear[2], "DySample, 2x": maps.learned[2]},
        {"feature map": maps.source, "bilinear, 4x": maps.bilinear[4], "DySample, 4x": maps.learned[4]},
    ]
    figure, panels = grid(f"{title}: {model.name}", ["", ""], [""] * 4, [(area[2] - area[0]) / (area[3] - area[1])] * 4)
    scale = {"vmin": float(maps.source.min()), "vmax": float(maps.source.max())}
    for row, shown in zip(panels, rows, strict=True):
        for axes, (name, values) in zip(row, shown.items(), strict=False):
            show(axes, values.cpu().numpy(), area, cmap="viridis", interpolation="nearest", **scale)
            axes.set_title(name, fontsize=8)
    show(panels[0, 3], maps.difference.cpu().numpy(), area, cmap="inferno", interpolation="nearest", vmin=0)
    share = float(maps.difference.mean() / maps.bilinear[2].mean().clamp(min=1e-30))
    panels[0, 3].set_title(f"difference at 2x: {share:.1%} on average", fontsize=8)
    return figure
