"""A dataset folder -> `Dataset`, whichever layout it has. Nothing is written into the folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.data.classes import select_classes
from bench.data.dataset import Dataset
from bench.data.groups import with_groups, with_source_names
from bench.data.labels import Context
from bench.data.layouts import find_layout
from bench.data.names import IMAGE_SUFFIXES
from bench.data.rules import assemble
from bench.data.tree import Tree
from bench.errors import InputError, refuse_all
from bench.suite.choices import Choices

GENERATED_MARK = "generated.json"


def read_dataset(root: Path, choices: Choices | None = None, work: Path = Path("work_dirs")) -> Dataset:
    """The labels and the images' sizes, in the splits that the folder gives. Frames of videos go under `work`."""
    dataset, unreadable = read_what_can_be(root, choices or Choices(), work)
    refuse_unreadable(unreadable)
    return dataset


def read_what_can_be(root: Path, choices: Choices, work: Path) -> tuple[Dataset, list[str]]:
    """With a message for each file that cannot be read. If there is any, the dataset serves only to find more."""
    if not root.is_dir():
        cause = (
            "is a file. Unpack it if it is an archive, and give" if root.exists() else "there is no such folder. Give"
        )
        raise InputError(f"{root}: {cause} the folder that holds the dataset.")
    tree, context = Tree.of(root), Context(root=root, choices=choices, work=work)
    layout = find_layout(tree)
    dataset = assemble(layout.read(context), context)
    for file in tree.with_suffix(*IMAGE_SUFFIXES) if layout.tree is not tree else ():
        context.irregularities.add("unused_file", file.path, layout.tree.root not in file.path.parents)
    if context.unreadable:
        return dataset, context.unreadable
    if not dataset.splits:
        raise InputError(f"{root}: its label files or split lists name no image.")
    if groups := layout.tree.find("groups.csv") or tree.find("groups.csv"):
        dataset = with_groups(dataset, groups)
    elif dataset.groups_from is None:
        dataset = with_source_names(dataset)
    if choices.classes:
        dataset = select_classes(dataset, choices.classes)
    return replace(dataset, generated=layout.tree.find(GENERATED_MARK) is not None), []


def refuse_unreadable(messages: Sequence[str]) -> None:
    """Every file is named, however many there are."""
    refuse_all(list(dict.fromkeys(messages)), most=len(messages))
