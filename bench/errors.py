"""The errors that users see, and the wording that they share."""

import contextlib
import difflib
import errno
import reprlib
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

MAX_LISTED = 50


class InputError(Exception):
    """Bad input. The message names the place, the cause and the mend."""


class LimitError(InputError):
    """Input past a stated limit. It is raised at once, and never waits for other faults to be gathered."""


class RunError(Exception):
    """A stage failed. Everything else ran, and the tables show the gap."""


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def one_line(error: BaseException) -> str:
    return " ".join("".join(traceback.format_exception_only(error)).split())


def suggest(name: object, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or else all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(name).lower(), by_lower, n=1)
    return f"Did you mean '{by_lower[close[0]]}'?" if close else f"Choose from: {', '.join(by_lower.values())}."


def refuse_all(problems: Sequence[str], most: int = MAX_LISTED) -> None:
    """Raise one error for all of `problems`, if there are any, so that one pass can mend them."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        more = [f"... and {len(problems) - most} more"] if len(problems) > most else []
        raise InputError("\n  ".join([f"{len(problems)} problems:", *problems[:most], *more]))


@contextlib.contextmanager
def gathering(problems: list[str]) -> Iterator[None]:
    """Add a complaint about input to `problems`, and go on after the block."""
    try:
        yield
    except LimitError:
        raise
    except InputError as error:
        problems.append(str(error))


def each[T, U](read: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """`read` applied to every item, with all the failures reported together."""
    results: list[U] = []
    problems: list[str] = []
    for item in items:
        with gathering(problems):
            results.append(read(item))
    refuse_all(problems)
    return results


def describe(error: ValidationError) -> str:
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
