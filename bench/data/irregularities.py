"""What is irregular in a dataset: the one rule for each kind, and a count of its uses."""

from collections import Counter
from pathlib import Path

RULES = {
    "overrun": "boxes that overrun their image, scored as written and clipped for training",
    "inverted": "inverted boxes, dropped",
    "no_area": "boxes with no area, dropped",
    "outside": "boxes outside their image, dropped",
    "repeated_box": "boxes written twice, both kept",
    "ignored": "crowd or difficult boxes, neither a hit nor a miss",
    "ignored_region": "ignored regions, in which detections are dropped",
    "in_ignored_region": "boxes at least half in ignored regions, dropped",
    "other_category": "boxes of VisDrone's category `others`, dropped",
    "polygon": "polygons, read as their bounding boxes",
    "unselected_class": "boxes of classes that were not selected, dropped",
    "class_case": "class names that differ from another only in case, merged",
    "parent_category": "categories that are only the parent of others, no class",
    "category_ids": "COCO files whose category ids start at 0, skip, or differ between splits, matched by name",
    "no_label": "images without labels, kept as empty",
    "no_image": "label files without an image or video, skipped",
    "unused_file": "images, videos or COCO files in no split or in a folder without labels, skipped",
    "absent_split": "splits that data.yaml names but the folder lacks",
    "declared_size": "images whose labels declare another size",
    "exif_rotation": "images with an EXIF rotation, turned",
    "grey": "grey images, read as RGB",
    "16_bit": "16-bit images, scaled to 8 bits",
    "alpha": "images with transparency, read without it",
}


class Irregularities:
    def __init__(self) -> None:
        self._files: dict[str, Counter[Path]] = {kind: Counter() for kind in RULES}

    def add(self, kind: str, file: Path, count: int = 1) -> None:
        if count:
            self._files[kind][file] += count

    @property
    def files(self) -> dict[str, Counter[Path]]:
        """For each kind that occurs, how often in which file."""
        return {kind: files for kind, files in self._files.items() if files}

    @property
    def counts(self) -> dict[str, int]:
        return {kind: files.total() for kind, files in self.files.items()}
