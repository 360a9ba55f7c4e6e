"""`model.json`: all that using a trained model takes, but for its weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.data.images import FILL
from bench.data.names import slug
from bench.errors import InputError
from bench.files import read_json
from bench.infer import tiling
from bench.store.documents import Document, Stored
from bench.store.folder import RunFolder
from bench.store.keys import digest
from bench.store.naming import WAYS, Found, by_key, find_run
from bench.store.records import InferRecord, ScoreRecord, Store, TrainRecord
from bench.suite.models import Model
from bench.suite.settings import Protocol

CARD, ONNX = "model.json", "model.onnx"


class Accuracy(Stored):
    ap50: float | None
    ap: float | None
    precision: float | None
    recall: float | None


class Card(Document):
    run: str
    key: str  # of its train record
    smoke: bool
    classes: list[str]  # by label
    category_ids: list[int]  # by label, as in the exported truth
    threshold: float  # of the best F1 on validation
    test: Accuracy
    protocol: Protocol
    precision: str = "fp32"  # of its training
    usage: dict[str, str]
    model: dict[str, Any]

    @property
    def folder_name(self) -> str:
        return f"{slug(self.run)}-{digest([self.key, self.protocol.model_dump()])[:6]}"


@dataclass(frozen=True)
class Trained:
    card: Card
    folder: RunFolder
    found: Found | None = None  # where it is a run under `--out`, and not an export
    onnx: Path | None = None  # to use in place of the weights

    @property
    def model(self) -> Model:
        return Model(config=self.card.model, code=self.folder.read_code())

    def truth(self, split: str) -> Path:
        assert self.found is not None
        return _truth(self.found, split)


def open_trained(run: str | Path, out: str | Path = ".", seed: int | None = None) -> Trained:
    """`run` is a name for `find_run`, or a run's folder or an export, or a file in one."""
    path = Path(run).expanduser().absolute()
    folder = path if path.is_dir() else path.parent if path.is_file() else None
    is_export = folder is not None and (folder / CARD).is_file() and (folder == path or path.suffix != ".yaml")
    is_run = folder is not None and (folder.parent.parent.name, folder.parent.name) == ("work_dirs", "runs")
    if folder and (is_export or is_run) and seed is not None:
        raise InputError(f"--seed: {run} is one seed's weights already. Leave --seed out.")
    if folder and is_export:
        return Trained(Card.read(folder / CARD), RunFolder(folder), onnx=path if path.suffix == ".onnx" else None)
    if folder and is_run:
        found = by_key(Store(folder.parents[2]), folder.name)
    elif path.suffix in (".pt", ".pth", ".onnx"):
        cause = f"has no {CARD} beside it, which `bench export` writes" if folder else "there is no such file"
        raise InputError(f"{run}: {cause}. {WAYS}")
    else:
        found = find_run(Store.at(out), path.stem if path.suffix in (".yaml", ".yml") else str(run), seed)
    return Trained(_card(found), found.store.run(str(found.keys.train)), found)


def _records(found: Found) -> tuple[TrainRecord, InferRecord, ScoreRecord]:
    store, keys = found.store, found.keys
    train, infer, score = (
        store.get(TrainRecord, keys.train),
        store.get(InferRecord, keys.infer),
        store.get(ScoreRecord, keys.score),
    )
    if not (train and infer and score):
        raise InputError(f"{found.title}: lacks a record. Finish it with `bench run`.")
    return train, infer, score


def _truth(found: Found, split: str) -> Path:
    _, infer, score = _records(found)
    path = found.store.truth(score.settings["labels"][split], infer.settings["images"][split])
    if not path.exists():
        raise InputError(
            f"{found.title}: its labels are not in work_dirs. `bench run` writes them, and trains nothing."
        )
    return path


def _card(found: Found) -> Card:
    train, infer, score = _records(found)
    if not (weights := found.store.run(train.key).weights).exists():
        mend = f"Restore them, or remove results/train/{train.key}.json and `bench run` trains it again."
        raise InputError(f"{weights}: the weights are gone. {'A smoke test keeps none.' if train.smoke else mend}")
    categories, protocol = read_json(_truth(found, "test"))["categories"], Protocol(**infer.settings["protocol"])
    return Card(
        run=found.title,
        key=train.key,
        smoke=train.smoke,
        classes=[category["name"] for category in categories],
        category_ids=[category["id"] for category in categories],
        threshold=score.threshold or 0,
        test=Accuracy(**score.metrics.model_dump(include=set(Accuracy.model_fields))),
        protocol=protocol,
        precision=train.settings["precision"],
        usage=usage(protocol),
        model=train.settings["model"],
    )


def usage(protocol: Protocol) -> dict[str, str]:
    """Enough to use the ONNX file without this project."""
    size = protocol.input_size
    steps = {
        "decoding": "8-bit RGB, turned as EXIF says.",
        "resizing": f"Stretch the frame to {size} x {size}, without letterboxing: OpenCV's INTER_LINEAR.",
        "input": f"`images`: float32 (N, 3, {size}, {size}), pixels divided by 255. No mean is subtracted. "
        "N is free, unless the file fixes it at 1.",
        "outputs": (
            "`boxes` (N, Q, 4): left, top, right and bottom in the input's pixels. `scores` (N, Q): 0 for padding. "
            "`labels` (N, Q): indices into `classes`. Any NMS of the model's own is in the graph."
        ),
        "merging": f"Multiply x by width / {size} and y by height / {size}, and clip to the frame.",
        "threshold": "Keep the boxes with a score of at least `threshold`.",
    }
    if protocol.tiled:
        overlap = protocol.tile_overlap
        steps["resizing"] = (
            f"Take the frame at scale 1, and at {protocol.scale_step:g} of each scale before, with OpenCV's INTER_AREA "
            f"and rounded sides. The last scale is w = {size} / the longer side, and replaces any of at most "
            f"{tiling.LAST_LEVEL_MARGIN:g} w; a frame that fits one tile has scale 1 alone. Along each side of length "
            f"L, cut max(1, ceil((L - {overlap}) / {size - overlap})) tiles of {size} px, at even steps from 0 to "
            f"L - {size}, rounded. Pad at the right and bottom with {FILL}."
        )
        steps["merging"] = (
            f"Move each box into the frame and clip it. Multiply its score by {tiling.CUT_DISCOUNT:g} if it is within "
            f"{tiling.SEAM_MARGIN:g} px of a tile's edge that is not the frame's. Below scale 1, drop it if its longer "
            f"side is under {tiling.least_reduced_side(protocol):g} px of the tile. Apply NMS by class at IoU "
            f"{tiling.SAME_OBJECT_IOU:g}, then drop a box with over {tiling.PART_OVERLAP:.0%} of its area inside a "
            "better one of its class. Replace each kept box by the mean, weighted by squared scores, of the boxes "
            f"before NMS that have its class, that IoU with it, and at least {tiling.MIN_VOTE_SHARE:g} of its score."
        )
    return steps
