"""Finds a module's file as `import` would, and runs nothing."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from pathlib import Path

_SUFFIXES = (*EXTENSION_SUFFIXES, ".py")

_added: set[str] = set()  # to `sys.path`, by users' code
_before: list[list[str]] = []  # `sys.path` as it was when the users' code that is running began


@dataclass(frozen=True)
class Module:
    file: Path | None  # None for a package that has no `__init__.py`
    folders: tuple[Path, ...] = ()  # of a package


def entries() -> list[str]:
    """`sys.path` without what users' code has added, or a hash would depend on what has run."""
    return [entry for entry in next(iter(_before), sys.path) if entry not in _added]


class SearchPath:
    """`sys.path` and editable installs."""

    def __init__(self, first: Sequence[Path] = (), last: Sequence[Path] = ()) -> None:
        self.folders = [Path(entry).absolute() for entry in entries()]
        self._first = first
        self._last = last
        self.find = cache(self._find)

    def _find(self, name: str) -> Module | None:
        parent, _, leaf = name.rpartition(".")
        if parent:
            return find_in(package.folders, leaf) if (package := self.find(parent)) else None
        if name in sys.stdlib_module_names:
            return find_in(self._first, name)
        found = find_in([*self._first, *self.folders, *self._last], name)
        return found if found and found.file else _editable(name) or found


def find_in(folders: Sequence[Path], name: str) -> Module | None:
    namespace = []
    for folder in folders if name else ():
        places = [Module(folder / f"{name}{suffix}") for suffix in _SUFFIXES]
        if (package := folder / name).is_dir():
            places[:0] = [Module(package / f"__init__{suffix}", (package,)) for suffix in _SUFFIXES]
            namespace.append(package)
        if found := next((place for place in places if place.file and place.file.is_file()), None):
            return found
    return Module(None, tuple(namespace)) if namespace else None


def _editable(name: str) -> Module | None:
    """Editable installs put their finders after Python's own."""
    for finder in sys.meta_path[sys.meta_path.index(PathFinder) + 1 :]:
        if spec := getattr(finder, "find_spec", lambda *_: None)(name, None):
            file = Path(spec.origin) if spec.has_location and spec.origin else None
            return Module(file, tuple(map(Path, spec.submodule_search_locations or ())))
    return None


@contextmanager
def noting_additions() -> Iterator[None]:
    """Wrap users' code, which may add to `sys.path`."""
    _before.append(before := list(sys.path))
    try:
        yield
    finally:
        _added.update(set(sys.path).difference(before))
        _before.pop()


def users_code_is_running() -> bool:
    return bool(_before)


def remove_additions() -> None:
    sys.path[:] = [entry for entry in sys.path if entry not in _added]
    _added.clear()
