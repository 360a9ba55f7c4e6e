"""Running a user's files from the text that was read, and laying a failure at their line."""

import builtins
import contextlib
import importlib
import itertools
import random
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from mmengine import registry

from bench.errors import InputError, one_line
from bench.own.sources import FRAMEWORKS, Sources, is_installed

MAX_CAUSE = 400  # characters
PREFIX = "_own_code_"
_numbers = itertools.count()


class _Importer(MetaPathFinder, Loader):
    """Serves one set of files inside a package of its own, so that two users' `utils` never meet."""

    def __init__(self, sources: Sources) -> None:
        self.files, self.package = sources.files, f"{PREFIX}{next(_numbers)}"

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != self.package or (name and name not in self.files):
            return None
        return ModuleSpec(fullname, self, is_package=not name or self.files[name].is_package)

    def exec_module(self, module: ModuleType) -> None:
        if file := self.files.get(module.__name__.partition(".")[2]):
            vars(module).update(__file__=file.path, __builtins__=vars(builtins) | {"__import__": self._import})
            exec(compile(file.text, file.path, "exec", dont_inherit=True), vars(module))

    def get_source(self, fullname: str) -> str:
        return self.files[fullname.partition(".")[2]].text

    def full_name(self, name: str) -> str:
        return f"{self.package}.{name}" if name.partition(".")[0] in self.files else name

    def _import(
        self, name: str, scope: Any = None, local: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if not level and top in self.files:
            module = __import__(self.full_name(name), scope, local, fromlist)
            return module if fromlist else sys.modules[self.full_name(top)]
        module = __import__(name, scope, local, fromlist, level)
        path = vars(sys.modules.get(name, module)).get("__file__") or ""
        if not level and top not in FRAMEWORKS and path.endswith(".py") and not is_installed(Path(path)):
            raise ImportError(
                f"'{name}' is found only through a change to sys.path, so an edit to it would retrain nothing. "
                "Put it beside this file or the suite, or put its folder on PYTHONPATH."
            )
        return module


def load(sources: Sources) -> list[ModuleType]:
    """Run the entries afresh. A seed that they set, and the random numbers that they draw, change no run."""
    importer = _Importer(sources)
    sys.meta_path.insert(0, importer)
    with _keeping_random_states(), _registering_again():
        return [importlib.import_module(importer.full_name(name)) for name in sources.entries]


def is_own(kind: object) -> bool:
    """Whether a class or function is defined in a user's file."""
    return getattr(kind, "__module__", "").startswith(PREFIX)


@contextlib.contextmanager
def _keeping_random_states() -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=()):
        yield
    random.setstate(python)
    np.random.set_state(numpy)


@contextlib.contextmanager
def _registering_again() -> Iterator[None]:
    """A registry refuses a name twice, so those of files that were run before give way while these are run."""
    roots = [each for each in vars(registry).values() if isinstance(each, registry.Registry)]
    tables = [each.module_dict for root in roots for each in (root, *root.children.values())]
    earlier = [(table, name, table.pop(name)) for table in tables for name in list(table) if is_own(table[name])]
    try:
        yield
    finally:
        for table, name, kind in earlier:
            table.setdefault(name, kind)


def own_line(error: BaseException) -> str | None:
    """The last line of a user's files that an error passed through."""
    steps = traceback.walk_tb(error.__traceback__)
    lines = [f"{at.f_code.co_filename}:{n}" for at, n in steps if at.f_globals.get("__name__", "").startswith(PREFIX)]
    return lines[-1] if lines else None


def explained(error: BaseException) -> str:
    """A failure in one line, after the user's line if it has one."""
    return ": ".join(filter(None, [own_line(error), re.sub(rf"{PREFIX}\d+\.?", "", one_line(error))]))


def short_cause(error: BaseException) -> str:
    """Of a compiler's error, which wraps the real one and may run to pages."""
    return explained(error.__cause__ or error)[:MAX_CAUSE]


@contextlib.contextmanager
def blaming(subject: str) -> Iterator[None]:
    """For the first use of a model that a user put together, where a failure means bad input."""
    try:
        yield
    except MemoryError, torch.OutOfMemoryError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{subject}: {error if isinstance(error, InputError) else explained(error)}") from error
