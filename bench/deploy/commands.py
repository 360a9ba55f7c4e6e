"""Predicting and exporting, from a run's name. The command line and the Python interface are both this."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from bench.deploy.card import Trained, open_trained
from bench.deploy.export import Exported, export_run
from bench.deploy.footage import Predicted, plan_footage, predict_footage
from bench.execute.machine import find_machine
from bench.execute.plan import split_names
from bench.execute.progress import console, counter
from bench.imports import uncollected
from bench.store.records import Store

if TYPE_CHECKING:
    from bench.deploy.detector import Detector


def load_detector(
    run: str | Path,
    *,
    out: str | Path = ".",
    seed: int | None = None,
    threshold: float | None = None,
    device: str = "auto",
) -> "Detector":
    """A trained model to call on images. `run` is as for `bench predict`; the threshold is validation's by default."""
    return _detector(open_trained(run, out, seed), device, threshold)


def predict(
    run: str | Path,
    source: str | Path,
    *,
    out: str | Path = ".",
    to: str | Path | None = None,
    seed: int | None = None,
    threshold: float | None = None,
    draw: bool = True,
    device: str = "auto",
    quiet: bool = False,
) -> Predicted:
    """Do what `bench predict` does, on an image, a video or a folder of them."""
    trained, output = open_trained(run, out, seed), console(quiet)
    job = plan_footage(Path(source), trained.card, Store.at(out).root, None if to is None else Path(to))
    detector = _detector(trained, device, threshold)
    chosen = ", chosen on validation" * (threshold is None)
    output.print(f"{trained.card.run}, at a threshold of {detector.threshold:.3f}{chosen}")
    with counter("frames", output) as advance:
        return predict_footage(detector, job, draw=draw, advance=advance)


def export(
    run: str | Path,
    *,
    out: str | Path = ".",
    to: str | Path | None = None,
    seed: int | None = None,
    formats: str | Collection[str] = (),
) -> Exported:
    """Do what `bench export` does. `formats` are of weights, coco and onnx; by default all that the model has."""
    trained = open_trained(run, out, seed)
    folder = (
        Store.at(out).root / "exports" / trained.card.folder_name if to is None else Path(to).expanduser().absolute()
    )
    return export_run(trained, folder, split_names(formats))


def _detector(trained: Trained, device: str, threshold: float | None) -> "Detector":
    with uncollected():
        import torch

        from bench.deploy.detector import Detector

    on_gpu = find_machine(device).device == "cuda" and not trained.onnx
    return Detector(trained, torch.device(device.replace("auto", "cuda") if on_gpu else "cpu"), threshold)
