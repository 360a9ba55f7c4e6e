"""An audit's pictures: a contact sheet with boxes, and pairs of images that are alike."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bench.audit.audit import Audit
from bench.data.dataset import Dataset, Frame
from bench.data.images import decode_frame, rescale
from bench.files import atomic
from bench.report.style import COLOURS
from bench.threads import thread_count

CELL, CAPTION, GAP, INSET, COLUMNS = (380, 240), 36, 10, 84, 4
SAMPLES_PER_SPLIT, PAIRS = 8, 12
BOX_COLOURS = ("#f0e442", *(COLOURS[index] for index in (4, 3, 6, 5, 2, 1)))
IGNORED = COLOURS[7]


class Cell(NamedTuple):
    frame: Frame
    heading: str


def write_sheets(audit: Audit, folder: Path) -> None:
    sheets = {"samples": _samples, "closest": _closest, "shared-groups": _shared_groups, "duplicates": _duplicates}
    for name, choose in sheets.items():
        path, cells = folder / f"{name}.png", choose(audit) if audit.dataset.has_images else []
        if not cells:
            path.unlink(missing_ok=True)
            continue
        with atomic(path) as draft:
            _sheet(audit.dataset, cells).save(draft, compress_level=3)


def _spread[T](items: Sequence[T], count: int) -> list[T]:
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, min(count, len(items))).astype(int))]


def _samples(audit: Audit) -> list[Cell]:
    """At even steps through each split."""
    classes = audit.dataset.classes
    return [
        Cell(frame, f"{name}: {', '.join(classes[label] for label in np.unique(frame.labels)) or 'empty'}")
        for name, split in audit.dataset.splits.items()
        for frame in _spread(split.frames, SAMPLES_PER_SPLIT)
    ]


def _closest(audit: Audit) -> list[Cell]:
    """The closest pair of each held-out scene, and at even steps through the near-duplicates if they are many."""
    ranked = sorted(audit.neighbours, key=lambda found: -found.similarity)
    by_scene = list({(found.split, found.frame.group): found for found in reversed(ranked)}.values())
    by_scene.sort(key=lambda found: -found.similarity)
    near = [found for found in by_scene if found.is_near_duplicate]
    cells = []
    for found in _spread(near, PAIRS) if len(near) > PAIRS else by_scene[:PAIRS]:
        verdict = f"similarity {found.similarity:.2f}{', a near-duplicate' * found.is_near_duplicate}"
        cells += [
            Cell(found.frame, f"{found.split}: {verdict}"),
            Cell(found.other, f"its nearest in {found.other_split}"),
        ]
    return cells


def _shared_groups(audit: Audit) -> list[Cell]:
    return [
        Cell(frame, f"{split}: group {group}")
        for group, frames in _spread(list(audit.partition.shared_groups.items()), PAIRS)
        for split, frame in list(frames.items())[:2]
    ]


def _duplicates(audit: Audit) -> list[Cell]:
    copies: dict[bytes | None, list[Cell]] = {}
    for name, split in audit.dataset.splits.items():
        for frame in split.frames:
            cells = copies.setdefault(frame.digest, [])
            cells.append(Cell(frame, f"its exact copy in {name}" if cells else name))
    return [cell for cells in _spread([cells for cells in copies.values() if cells[1:]], PAIRS) for cell in cells[:2]]


def _sheet(dataset: Dataset, cells: Sequence[Cell]) -> Image.Image:
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 12)
    step = (CELL[0] + GAP, CELL[1] + CAPTION + GAP)
    sheet = Image.new("RGB", (min(COLUMNS, len(cells)) * step[0] + GAP, -(-len(cells) // COLUMNS) * step[1]), "white")
    draw = ImageDraw.Draw(sheet)
    with ThreadPoolExecutor(thread_count()) as threads:
        pictures = threads.map(_picture, (cell.frame for cell in cells))
        for index, (cell, picture) in enumerate(zip(cells, pictures, strict=True)):
            left, top = GAP + index % COLUMNS * step[0], GAP + index // COLUMNS * step[1]
            sheet.paste(picture, (left, top + CAPTION))
            for line, text in enumerate((cell.heading, dataset.name_of(cell.frame.path))):
                draw.text((left, top + 16 * line), _shortened(text, font), ("black", "#555555")[line], font)
    return sheet


def _shortened(text: str, font: ImageFont.FreeTypeFont) -> str:
    whole, kept = " ".join(text.split()), 40
    text = whole
    while font.getlength(text) > CELL[0]:
        text, kept = f"{whole[:kept]}\N{HORIZONTAL ELLIPSIS}{whole[-kept:]}", kept - 1
    return text


def _picture(frame: Frame) -> Image.Image:
    """The frame with its boxes and, where its smallest box would be lost, an enlargement of that."""
    pixels = decode_frame(frame)
    scale = min(CELL[0] / frame.width, CELL[1] / frame.height)
    picture = Image.fromarray(rescale(pixels, max(1, round(scale * frame.width)), max(1, round(scale * frame.height))))
    _outline(picture, frame, scale, np.zeros(2))
    if len(frame.boxes) and min(picture.size) > 1.5 * INSET:
        corner, sides = frame.boxes[frame.boxes[:, 2:].max(1).argmin()].reshape(2, 2)
        side = int(min(max(24, 2 * sides.max()), frame.width, frame.height))
        if INSET / side > 1.5 * scale:
            centre = corner + sides / 2
            left, top = (centre - side / 2).clip(0, [frame.width - side, frame.height - side]).astype(int)
            inset = Image.fromarray(rescale(pixels[top : top + side, left : left + side], INSET, INSET))
            _outline(inset, frame, INSET / side, np.array([left, top]))
            ImageDraw.Draw(inset).rectangle((0, 0, INSET - 1, INSET - 1), outline="white")
            picture.paste(inset, (0 if centre[0] > frame.width / 2 else picture.width - INSET, picture.height - INSET))
    return picture


def _outline(picture: Image.Image, frame: Frame, scale: float, origin: np.ndarray) -> None:
    """Just outside each box, so that the line hides nothing of it. What is ignored is grey."""
    boxes = [(box, IGNORED) for box in (() if frame.regions is None else frame.regions)]
    for box, label, ignored in zip(frame.boxes, frame.labels, frame.ignored, strict=True):
        boxes.append((box, IGNORED if ignored else BOX_COLOURS[label % len(BOX_COLOURS)]))
    for box, colour in boxes:
        low, high = (box[:2] - origin) * scale - 1, (box[:2] + box[2:].clip(0) - origin) * scale
        ImageDraw.Draw(picture).rectangle(np.r_[low, high].round().clip(-2, 2 * CELL[0]).tolist(), outline=colour)
