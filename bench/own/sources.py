"""A user's Python file and the local files that it imports, read once and never run here.

Jobs carry this text to their workers, so a file that is edited during a suite cannot change what a key stands for.
"""

import ast
import functools
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.errors import InputError
from bench.files import read_bytes, reading
from bench.store.keys import digest

MAIN = "__main__"  # stands in keys for the name of the file that a slot names
# Even where these are checked out and not installed, there must be one copy of each in a process.
FRAMEWORKS = frozenset(
    {"bench", "uavdet", "mmdet_configs", "mmdet", "mmcv", "mmengine", "torch", "torchvision", "timm"}
)


@dataclass(frozen=True)
class SourceFile:
    path: str
    text: str
    is_package: bool


@dataclass(frozen=True)
class Sources:
    entries: tuple[str, ...]  # the modules to import
    files: Mapping[str, SourceFile]  # by dotted name
    main: str | None = None

    @property
    def by_key(self) -> dict[str, SourceFile]:
        return {MAIN if name == self.main else name: file for name, file in self.files.items()}

    @property
    def digests(self) -> dict[str, str]:
        """Of what each file does. Comments, docstrings, layout and an `if __name__ == "__main__"` block are not."""
        return {name: _meaning(file.text) for name, file in self.by_key.items()}


def file_sources(path: Path, folder: Path) -> Sources:
    """Of one file. Its imports are looked for as if it were run, and then in the suite's `folder`."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. A relative path starts at the suite file.")
    root, parts = path.parent, [] if path.stem == "__init__" else [path.stem.replace(".", "_")]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    name = ".".join(parts)
    reader = _Reader([root, path.parent, folder])
    reader.follow(name.rpartition(".")[0])
    reader.add(name, path)
    return Sources((name,), reader.files, main=name)


def module_sources(names: Sequence[str], roots: Sequence[Path]) -> Sources:
    """Of modules by their dotted names. Those that are installed have no files."""
    reader = _Reader(roots)
    for name in names:
        reader.follow(name)
    return Sources(tuple(names), reader.files)


def is_installed(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in _installed_folders())


@functools.cache
def _installed_folders() -> list[Path]:
    usual = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    targets = [folder for folder in sys.path if folder and any(Path(folder).glob("*.dist-info"))]
    return [path for folder in (*usual, *targets) for path in (Path(folder), Path(folder).resolve())]


class _Reader:
    def __init__(self, roots: Sequence[Path]) -> None:
        self.roots = roots
        self.files: dict[str, SourceFile] = {}

    def follow(self, name: str) -> None:
        """Add the module `name` and the packages that it is in, as far as they are local."""
        parent, _, last = name.rpartition(".")
        if not name or name in self.files:
            return
        if parent:
            self.follow(parent)
            package = self.files.get(parent)
            folders = [Path(package.path).parent] if package and package.is_package else []
            path = _file_in(folders, last) or _folder_in(folders, last)
        else:
            path = self._top_level(name)
        if path and name not in self.files:
            self.add(name, path)

    def _top_level(self, name: str) -> Path | None:
        if name in FRAMEWORKS or name in sys.builtin_module_names or name == MAIN:
            return None
        if beside := _file_in(self.roots, name):
            return beside
        spec = importlib.util.find_spec(name)
        if spec is None:
            return _folder_in(self.roots, name)
        # On PYTHONPATH, or installed as editable: it can change just as a file beside the suite can.
        places = [spec.origin] if spec.origin else [f"{f}/__init__.py" for f in spec.submodule_search_locations or ()]
        local = [Path(place) for place in places if place.endswith(".py")]
        if not local or any(map(is_installed, local)):
            return None
        return local[0] if spec.origin else _folder_in(self.roots, name) or local[0]

    def add(self, name: str, path: Path) -> None:
        with reading(path, "Python"):
            text = importlib.util.decode_source(read_bytes(path, "Python")) if path.exists() else ""
        file = self.files[name] = SourceFile(str(path), text, path.stem == "__init__")
        try:
            tree = _tree(text)
        except (SyntaxError, ValueError) as error:
            line, cause = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
            raise InputError(f"{path}:{line}: {type(error).__name__}: {cause}") from None
        for imported in _imports(tree, name.split(".")[: None if file.is_package else -1]):
            self.follow(imported)


def _file_in(folders: Sequence[Path], name: str) -> Path | None:
    paths = (path for folder in folders for path in (folder / name / "__init__.py", folder / f"{name}.py"))
    return next(filter(Path.is_file, paths), None)


def _folder_in(folders: Sequence[Path], name: str) -> Path | None:
    """A package with no `__init__.py`, by the path that the file would have."""
    return next((folder / name / "__init__.py" for folder in folders if (folder / name).is_dir()), None)


def _imports(tree: ast.AST, package: Sequence[str]) -> Iterator[str]:
    """The full names of all that may be modules, in functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = [*(package[: len(package) + 1 - node.level] if node.level else ()), *filter(None, [node.module])]
            yield from (".".join([*start, alias.name]) for alias in node.names)


@functools.cache
def _tree(text: str) -> ast.Module:
    tree = ast.parse(text)
    tree.body = [node for node in tree.body if not _runs_as_script(node)]
    return tree


def _runs_as_script(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == f"__name__ == {MAIN!r}"


@functools.cache
def _meaning(text: str) -> str:
    return digest(_plain(_tree(text)))


def _plain(node: Any) -> Any:
    """Not `ast.dump`, whose text changes with Python's version."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):
        fields = {name: _plain(value) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {name: value for name, value in fields.items() if value not in (None, [])}]
    if isinstance(node, list):
        return [
            _plain(item) for item in node if not (isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant))
        ]
    return node
