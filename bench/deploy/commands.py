"""Predicting and exporting, from a run's name. The command line and the Python interface are both this."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from bench.deploy.card import Trained, open_trained
from bench.deploy.export import Exported, export_run
from bench.deploy.footage import Predicted, plan_footage, predict_footage
from bench.errors import InputError, at
from bench.execute.machine import Machine, find_machine
from bench.execute.progress import console, counter
from bench.imports import uncollected
from bench.store.records import Store
from bench.suite.choices import split_names
from bench.suite.runtimes import Runtime, find_runtime, usual_runtime

if TYPE_CHECKING:
    from bench.deploy.detector import Detector

ONNX_RUNTIME = Runtime("onnxruntime", "fp32")


def load_detector(
    run: str | Path,
    *,
    out: str | Path = ".",
    seed: int | None = None,
    threshold: float | None = None,
    runtime: str = "auto",
    device: str = "auto",
) -> Detector:
    """A trained model to call on images. `run` is as for `bench predict`; the threshold is validation's by default."""
    return _detector(open_trained(run, out, seed), device, runtime, threshold)


def predict(
    run: str | Path,
    source: str | Path,
    *,
    out: str | Path = ".",
    to: str | Path | None = None,
    seed: int | None = None,
    threshold: float | None = None,
    draw: bool = True,
    runtime: str = "auto",
    device: str = "auto",
    quiet: bool = False,
) -> Predicted:
    """Do what `bench predict` does, on an image, a video or a folder of them."""
    trained, output = open_trained(run, out, seed), console(quiet)
    job = plan_footage(Path(source), trained.card, Store.at(out).root, None if to is None else Path(to))
    detector = _detector(trained, device, runtime, threshold)
    chosen = ", chosen on validation" * (threshold is None)
    output.print(f"{trained.card.run}, on {detector.runtime}, at a threshold of {detector.threshold:.3f}{chosen}")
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


def _detector(trained: Trained, device: str, name: str, threshold: float | None) -> Detector:
    machine = find_machine(device)
    if trained.onnx:
        machine = find_machine("cpu")
    with at("--runtime"):
        runtime = _runtime(trained, machine, name)
    with uncollected():
        import torch

        from bench.deploy.detector import Detector

    place = device.replace("auto", "cuda") if machine.device == "cuda" else "cpu"
    return Detector(trained, torch.device(place), runtime, threshold)


def _runtime(trained: Trained, machine: Machine, name: str) -> Runtime:
    """By default a model predicts in the precision that it was trained in, where the machine has it."""
    if trained.onnx and name not in ("auto", ONNX_RUNTIME.engine, str(ONNX_RUNTIME)):
        raise InputError(f"an ONNX file runs on onnxruntime alone. For {name}, give its folder.")
    if trained.onnx:
        return ONNX_RUNTIME
    if name == "auto":
        return usual_runtime(machine.device, trained.card.precision if machine.has_bf16 else "fp32")
    return find_runtime(name, machine)
