"""`bench export`: a trained model, its predictions and its truth, in a folder that stands alone."""

import json
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bench.data.coco_out import as_results
from bench.data.detections import Detections
from bench.deploy.card import CARD, ONNX, Card, Trained
from bench.errors import InputError, suggest
from bench.files import atomic, read_json, write_text
from bench.store.folder import RunFolder

FORMATS = ("weights", "coco", "onnx")


@dataclass(frozen=True, kw_only=True)
class Exported:
    folder: Path
    files: list[Path]
    notes: list[str]


def export_run(trained: Trained, folder: Path, formats: Collection[str] = ()) -> Exported:
    """With no `formats`, all that this model has."""
    for name in set(formats) - set(FORMATS):
        raise InputError(f"--format: there is no '{name}'. {suggest(name, FORMATS)}")
    _check_free(folder, trained.card)
    lacking = {
        "coco": not trained.found and "An export has no predictions to export again.",
        "onnx": not trained.model.is_ours and "MMDetection's own detectors have no ONNX form here. MMDeploy makes one.",
    }
    for cause in filter(None, map(lacking.get, formats)):
        raise InputError(f"--format: {cause}")
    chosen = [name for name in formats or FORMATS if not lacking.get(name)]
    notes = [cause for cause in lacking.values() if cause and not formats]
    trained.card.write(folder / CARD)
    files = [folder / CARD]
    if "weights" in chosen:
        files += _copy_weights(trained.folder, RunFolder(folder))
    if "coco" in chosen:
        files += [path for split in ("val", "test") for path in _write_coco(trained, split, folder)]
    if "onnx" in chosen:
        from bench.deploy.verified import write_verified_onnx

        notes.append(write_verified_onnx(trained, folder / ONNX))
        files.append(folder / ONNX)
    return Exported(folder=folder, files=files, notes=notes)


def _check_free(folder: Path, card: Card) -> None:
    """A card must never lie beside another model's files."""
    names = {CARD, ONNX, RunFolder(folder).weights.name, RunFolder(folder).code.name}
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--to: {folder} is not a folder.")
    if any((folder / name).exists() for name in names):
        content = read_json(folder / CARD) if (folder / CARD).exists() else None
        there = isinstance(content, dict) and (content.get("key"), content.get("protocol"))
        if there != (card.key, card.protocol.model_dump()):
            raise InputError(f"{folder}: holds another model. Remove it, or give --to an empty folder.")


def _copy_weights(source: RunFolder, target: RunFolder) -> list[Path]:
    pairs = [(source.weights, target.weights), (source.code, target.code), (source.seen, target.seen)]
    for old, new in (pairs := [pair for pair in pairs if pair[0].exists()]):
        with atomic(new) as draft:
            shutil.copyfile(old, draft)
    return [new for _, new in pairs]


def _write_coco(trained: Trained, split: str, folder: Path) -> list[Path]:
    assert trained.found is not None
    stored = trained.folder.predictions(str(trained.found.keys.infer), split)
    if not stored.exists():
        raise InputError(f"{stored}: is gone. Remove results/infer/{trained.found.keys.infer}.json, and `bench run`.")
    truth, paths = (
        read_json(trained.truth(split)),
        [folder / f"{split}.{kind}.json" for kind in ("truth", "predictions")],
    )
    for path, content in zip(paths, (truth, as_results(Detections.load(stored), truth)), strict=True):
        write_text(path, json.dumps(content))
    return paths
