"""What a suite writes in a slot -> the part's config, with every option spelt out."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.errors import InputError, suggest
from bench.own.sources import Sources, file_sources
from bench.store.keys import check_plain
from bench.suite.catalogue import catalogue

MAX_OPTION = 4096
OWN = "own"  # the type of a part that is in a user's file
OWN_PART = re.compile(r"(?P<file>.+\.py)\s*(:+\s*(?P<name>\w*))?", re.IGNORECASE)
TIMM_PART = re.compile(r"timm\s*[:/]\s*(\S+)")


def local_path(folder: Path, text: str) -> Path:
    """A path as a suite has it, which may have been written on Windows."""
    return (folder / Path(text.strip().replace("\\", "/")).expanduser()).resolve()


def without_folders(text: str) -> str:
    """For a caption, which must show nothing of this machine."""
    return text if TIMM_PART.fullmatch(text) else re.split(r"[/\\]", text.rstrip("/\\"))[-1]


def describe_changes(changes: Mapping[str, Any]) -> str:
    def part(value: Any) -> str:
        options = value.items() if isinstance(value, dict) else [("type", value)]
        shown = ((name, without_folders(given) if isinstance(given, str) else given) for name, given in options)
        return " ".join(str(given) if name in ("type", "base") else f"{name}={given}" for name, given in shown)

    return ", ".join(f"{field}: {part(value)}" for field, value in changes.items())


def resolve_part(slot: str, value: Any, folder: Path) -> tuple[dict[str, Any], Sources | None]:
    """With the user's files that it needs, if any."""
    parts = catalogue().slots[slot]
    options = dict(value) if isinstance(value, dict) else {"type": value}
    if "type" not in options:
        raise InputError(f"{slot}: needs a `type` beside its options. Choose from: {', '.join(parts)}.")
    name = str(options.pop("type")).strip()
    if own := OWN_PART.fullmatch(name):
        if not own["name"]:
            raise InputError(f"{slot}: '{name}' needs the name of its class, as in {own['file']}:MyModule.")
        sources = file_sources(local_path(folder, own["file"]), folder)
        check_plain(options, f"{slot}: its options")
        return {"type": OWN, "class": own["name"], "code": sources.digests, "options": options}, sources
    if slot == "backbone" and (timm := TIMM_PART.fullmatch(name)):
        name, options = "timm", {"name": timm[1], **options}
    if name not in parts:
        raise InputError(f"{slot}: unknown part '{name}'. {suggest(name, parts)} Your own is written FILE.py:CLASS.")
    defaults = parts[name].options
    for option, given in options.items():
        if option not in defaults:
            advice = suggest(option, defaults) if defaults else "It has none."
            raise InputError(f"{slot}: {name} has no option '{option}'. {advice}")
        options[option] = _checked(
            f"{slot}: {option}", given, type(defaults[option]), parts[name].from_zero.get(option)
        )
        if option == "kernel" and given % 2 == 0:
            raise InputError(f"{slot}: kernel must be odd, not {given}.")
    return {"type": name} | defaults | options, None


def _checked(place: str, given: Any, kind: type, most_from_zero: int | None) -> Any:
    if kind is str:
        if not re.fullmatch(r"[\w.-]+", name := str(given).removeprefix("timm/")):
            raise InputError(f"{place} must be a name such as resnet18.a1_in1k, not {given!r}.")
        return name
    most = most_from_zero or MAX_OPTION
    if type(given) not in ((int, float) if kind is float else (kind,)) or not 0 <= given <= most:
        wanted = {bool: "true or false", int: f"a whole number from 0 to {most}", float: f"a number from 0 to {most}"}
        raise InputError(f"{place} must be {wanted[kind]}, not {given!r}.")
    if given == 0 and kind is not bool and most_from_zero is None:
        raise InputError(f"{place} must be above 0.")
    return kind(given)
