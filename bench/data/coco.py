"""COCO labels: a JSON file for each split, under `annotations/` or beside its images."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from bench.data.folders import SPLIT_NAMES, find, tidy
from bench.data.labels import Box, Labelled, Reading
from bench.errors import InputError, describe
from bench.files import read_json

FILE_PATTERNS = (
    "annotations/{}.json",
    "annotations/instances_{}.json",
    "annotations/instances_{}2017.json",
    "{}/_annotations.coco.json",
    "{}.json",
)


class _Image(BaseModel):
    id: int
    file_name: str
    width: int = 0
    height: int = 0
    video: str | int | None = None
    video_id: str | int | None = None


class _Annotation(BaseModel):
    image_id: int
    category_id: int
    bbox: tuple[float, float, float, float]
    area: float | None = None
    iscrowd: bool = False


class _Category(BaseModel):
    id: int
    name: Annotated[str | int, AfterValidator(tidy)]
    supercategory: Annotated[str | None, AfterValidator(tidy)] = None


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def _parse(path: Path) -> _File:
    try:
        return _File.model_validate(read_json(path))
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}") from None


def read_coco(root: Path) -> Reading | None:
    """None where `root` has no COCO file. Classes are matched between splits by name."""
    paths = {
        split: path
        for split, names in SPLIT_NAMES.items()
        if (path := find(root, *(pattern.format(name) for pattern in FILE_PATTERNS for name in names)))
    }
    if not paths:
        return None
    files = {split: _parse(path) for split, path in paths.items()}
    splits = {split: _labelled(root, split, paths[split], file) for split, file in files.items()}
    used = {box.name.casefold() for items in splits.values() for item in items for box in item.boxes or ()}
    categories: dict[str, _Category] = {}
    for file in files.values():
        parents = {str(category.supercategory).casefold() for category in file.categories}
        for category in sorted(file.categories, key=lambda category: category.id):
            name = str(category.name).casefold()
            # Roboflow lists the parent of the real classes as a class. The last split, test, decides the ids.
            if name in used or name not in parents:
                categories[name] = category
    return Reading(splits, [str(c.name) for c in categories.values()], [c.id for c in categories.values()])


def _labelled(root: Path, split: str, path: Path, file: _File) -> list[Labelled]:
    names = {category.id: str(category.name) for category in file.categories}
    images = {image.id: image for image in sorted(file.images, key=lambda image: image.id)}
    if len(images) < len(file.images) or len(names) < len(file.categories):
        raise InputError(f"{path}: two images or two categories have the same id. Give each its own.")
    boxes = defaultdict(list)
    for index, item in enumerate(file.annotations):
        for field, known in (("image_id", images), ("category_id", names)):
            if getattr(item, field) not in known:
                raise InputError(f"{path}: annotations[{index}].{field}: {getattr(item, field)} is not declared.")
        boxes[item.image_id].append(Box(names[item.category_id], *item.bbox, item.iscrowd, item.area))

    files = {image.id: image.file_name.replace("\\", "/") for image in images.values()}
    homes = [
        p.format(n) for p in ("images/{}", "{}/images", "{}", "{}2017", "images/{}2017") for n in SPLIT_NAMES[split]
    ]
    folders = [folder for name in (*homes, "images", ".") if (folder := find(root, name))]
    folder = next((f for f in folders if any((f / name).is_file() for name in files.values())), folders[0])
    return [
        Labelled(
            image=folder / files[image.id],
            boxes=boxes[image.id],
            source=path,
            size=(image.width, image.height) if image.width and image.height else None,
            group=next((str(video) for video in (image.video, image.video_id) if video is not None), None),
            coco_id=image.id,
        )
        for image in images.values()
    ]
