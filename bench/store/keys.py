"""Content keys."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from bench.errors import InputError

Stage = Literal["train", "infer", "score", "cost", "speed"]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, allow_nan=False).encode()).hexdigest()[:20]


def check_plain(value: object, what: str) -> None:
    """Call this on what a user gave, before it goes into a key."""
    try:
        digest(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} may hold only text, finite numbers, lists and mappings: {error}.") from None


@dataclass(frozen=True)
class Identity:
    """Everything that one stage's result depends on, as plain JSON values. Paths and names are not part of it."""

    stage: Stage
    settings: Mapping[str, Any]
    parent: str | None = None
    smoke: str | None = field(default=None, kw_only=True)  # unique to one smoke test, so that nothing reuses it

    @cached_property
    def key(self) -> str:
        return digest([self.stage, self.settings, self.parent, self.smoke])


def differences(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """The dotted names of the settings that differ."""
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name), new.get(name)
        if isinstance(before, Mapping) and isinstance(after, Mapping):
            yield from differences(before, after, f"{prefix}{name}.")
        elif digest(before) != digest(after):  # a stored tuple comes back as a list
            yield prefix + name
