"""COCO labels: a JSON file for each split, or one for the whole dataset."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from bench.data.coco_images import locate
from bench.data.dataset import UNSPLIT
from bench.data.labels import Box, Context, Labelled, Reading, first_row
from bench.data.lists import by_lists, find_lists
from bench.data.names import IMAGE_SUFFIXES, SPLIT_BY_NAME, SPLIT_NAMES, fold, split_in, tidy
from bench.data.tree import File, Tree
from bench.errors import InputError, describe, gathering
from bench.files import read_bytes, read_json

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
    width: int | None = None
    height: int | None = None
    video: str | int | None = None
    video_id: str | int | None = None


class _Annotation(BaseModel):
    image_id: int
    category_id: int
    bbox: tuple[float, float, float, float]
    area: float | None = None
    iscrowd: bool | None = None


class _Category(BaseModel):
    id: int
    name: Annotated[str | int, AfterValidator(tidy)]
    supercategory: str | None = None


class _Video(BaseModel):
    id: str | int
    name: str | None = None
    file_name: str | None = None


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]
    videos: list[_Video] | None = None


def usual_files(tree: Tree) -> dict[str, Path]:
    return {
        split: path
        for split, names in SPLIT_NAMES.items()
        if (path := tree.find(*(pattern.format(name) for pattern in FILE_PATTERNS for name in names)))
    }


def other_files(tree: Tree) -> dict[str, list[Path]]:
    """By split, the COCO files of any other name at the top, in `annotations` or in a split's folder."""
    found, usual = defaultdict(list), set(usual_files(tree).values())
    for file in tree.with_suffix("json"):
        folders = [name for name in file.folders if name not in ("annotations", "annotation", "labels")]
        in_split = len(folders) == 1 and (
            folders[0] in SPLIT_BY_NAME or (split_in(folders[0]) and folders[0] not in tree.wrappers)
        )
        if (in_split or not folders) and file.path not in usual and _looks_like_labels(file):
            found[split_in(" ".join([*folders, file.stem])) or UNSPLIT].append(file.path)
    return dict(found)


def _looks_like_labels(file: File) -> bool:
    """A damaged file must be named as such, so this does not parse it."""
    if "coco" in file.stem and "annotation" in file.stem:
        return True
    if "".join(first_row(file.path)).startswith("["):  # such as a large file of predictions
        return False
    content = read_bytes(file.path, "JSON").replace(b"\0", b"")
    return b'"images"' in content and b'"annotations"' in content


def read(tree: Tree, context: Context) -> Reading:
    """Classes are matched between splits by name."""
    paths = _chosen_files(tree, context)
    images, files, splits = tree.with_suffix(*IMAGE_SUFFIXES), {}, {}
    for split, path in paths.items():
        with gathering(context.unreadable):
            file = _parse(path)
            found = locate(path, split, {image.id: image.file_name for image in file.images}, images)
            splits[split], files[split] = _labelled(path, file, found), file
            # Names restart in each split, so what a split has taken from its own folder is no other's.
            taken = set(found.values())
            images = [i for i in images if i.path not in taken or split not in map(split_in, i.folders)]
    classes, categories = _classes(files, paths, context)
    if UNSPLIT in splits and (lists := find_lists(tree)):
        listed = by_lists(splits.pop(UNSPLIT), lambda item: item.image, lists)
        splits, categories = listed | splits, dict.fromkeys(listed, categories[UNSPLIT]) | categories
    used = {item.image for items in splits.values() for item in items}
    for image in images:
        context.irregularities.add("unused_file", image.path, image.path not in used)
    return Reading("COCO", splits, classes, categories)


def _chosen_files(tree: Tree, context: Context) -> dict[str, Path]:
    paths, others = usual_files(tree), other_files(tree)
    for split in (*SPLIT_NAMES, UNSPLIT):
        files = others.get(split, [])
        if split in paths or (split == UNSPLIT and "train" in paths):
            for path in files:
                context.irregularities.add("unused_file", path)
        elif len(files) > 1:
            name = "train" if split == UNSPLIT else split
            raise InputError(f"{files[0]} and {files[1]} could each hold the labels. Call one {name}.json.")
        elif files:
            paths[split] = files[0]
    return {split: paths[split] for split in (UNSPLIT, *SPLIT_NAMES) if split in paths}


def _parse(path: Path) -> _File:
    try:
        file = _File.model_validate(read_json(path))
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}") from None
    images, categories = {image.id for image in file.images}, {category.id for category in file.categories}
    if len(images) < len(file.images) or len(categories) < len(file.categories):
        raise InputError(f"{path}: two images or two categories have the same id. Give each its own.")
    for index, item in enumerate(file.annotations):
        for field, known in (("image_id", images), ("category_id", categories)):
            if getattr(item, field) not in known:
                raise InputError(f"{path}: annotations[{index}].{field}: {getattr(item, field)} is not declared.")
    return file


def _labelled(path: Path, file: _File, images: Mapping[int, Path]) -> list[Labelled]:
    names = {category.id: str(category.name) for category in file.categories}
    videos = {video.id: video.name or video.file_name or video.id for video in file.videos or ()}
    boxes, beside = defaultdict(list), next(iter(images.values()), None)
    for item in file.annotations:
        # Some converters write an area of 0, which would make every box a small one.
        boxes[item.image_id].append(Box(names[item.category_id], *item.bbox, bool(item.iscrowd), item.area or None))
    if len(set(images.values())) < len(images):
        twice = Counter(images.values()).most_common(1)[0][0]
        raise InputError(f"{path}: lists the image {twice.name} twice. Give all its boxes to one entry.")
    return [
        Labelled(
            image=images.get(image.id) or _expected(image.file_name, beside or path),
            absent=image.id not in images,
            boxes=boxes[image.id],
            source=path,
            size=(image.width, image.height) if image.width and image.height else None,
            group=next((str(videos.get(v, v)) for v in (image.video, image.video_id) if v not in (None, "")), None),
            coco_id=image.id,
        )
        for image in sorted(file.images, key=lambda image: image.id)
    ]


def _expected(file_name: str, beside: Path) -> Path:
    """Where to say that a missing image is missing from."""
    name = Path(file_name.replace("\\", "/").lstrip("/"))
    return beside.parent / (name.name if name.parent.name == beside.parent.name else name)


def _classes(
    files: Mapping[str, _File], paths: Mapping[str, Path], context: Context
) -> tuple[list[str], dict[str, dict[int, str]]]:
    """The classes, and each split's own ids for them."""
    used_ids = {split: {item.category_id for item in file.annotations} for split, file in files.items()}
    used = {fold(c.name) for split, file in files.items() for c in file.categories if c.id in used_ids[split]}
    classes: dict[str, str] = {}
    categories: dict[str, dict[int, str]] = {}
    for split, file in files.items():
        # Roboflow lists the parent of the real classes as a category, often under the name of one of them.
        parents = {fold(category.supercategory) for category in file.categories}
        own_parents = {fold(c.name): c.id for c in file.categories if fold(c.name) == fold(c.supercategory)}
        categories[split] = {}
        for category in sorted(file.categories, key=lambda category: category.id):
            name = fold(category.name)
            is_class = name in used or name not in parents
            if is_class:
                classes[name] = str(category.name)
            if is_class and (category.id in used_ids[split] or own_parents.get(name, category.id) == category.id):
                categories[split][category.id] = str(category.name)
            else:
                context.irregularities.add("parent_category", paths[split])
    for split, names in categories.items():
        first = next(iter(categories.values()))
        differs = any(fold(first.get(number, name)) != fold(name) for number, name in names.items())
        irregular = differs or list(names) != list(range(1, len(names) + 1))
        context.irregularities.add("category_ids", paths[split], irregular)
    return list(classes.values()), categories
