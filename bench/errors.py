"""The errors that users see, and the wording that they share."""

import contextlib
import difflib
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

MAX_LISTED = 50


class InputError(Exception):
    """Bad input. The message names the place, the cause and the mend."""


class RunError(Exception):
    """A stage failed. Everything else ran, and the tables show the gap."""


def suggest(name: object, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or else all of them."""
    choices = list(choices)
    close = difflib.get_close_matches(str(name).lower(), choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."


def refuse_all(problems: Sequence[str]) -> None:
    """Raise one error for all of `problems`, if there are any, so that one pass can mend them."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        more = [f"... and {len(problems) - MAX_LISTED} more"] if len(problems) > MAX_LISTED else []
        raise InputError("\n  ".join([f"{len(problems)} problems:", *problems[:MAX_LISTED], *more]))


def describe(error: "ValidationError") -> str:
    """The first fault that pydantic found, as `place: cause`."""
    fault = error.errors()[0]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"]).lstrip(".")
    if fault["type"] == "value_error":
        cause = fault["msg"].removeprefix("Value error, ")
    elif fault["type"] == "missing":
        cause = "is missing."
    else:
        cause = f"{fault['msg'].partition(' or instance of')[0]}, not {reprlib.repr(fault['input'])}."
    return f"{place}: {cause}" if place else cause


@contextlib.contextmanager
def at(place: object) -> Iterator[None]:
    """Put `place` in front of any complaint about input."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        raise InputError(f"{place}: {describe(error)}") from None
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
