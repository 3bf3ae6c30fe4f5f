"""Finds a user's module and the modules of theirs that it imports, hashes them, and imports them afresh."""

import ast
import hashlib
import importlib
import importlib.util
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from membench_assets.errors import MembenchError

_HARNESS = __name__.partition(".")[0]


@dataclass(frozen=True)
class _File:
    folder: Path  # the one that the module's dotted name starts from
    path: Path
    source: bytes  # with every line ending as \n


class UserCode:
    """A module in the project's folder, or else an installed one. Nothing is executed before `load`."""

    def __init__(self, module: str, project: Path) -> None:
        self.module = module
        self._in_project = _locate(project, module) is not None
        self._folder = project if self._in_project else _installed_folder(module, project)
        self._files: dict[str, _File] = {}
        self._collect()

    @property
    def hashes(self) -> dict[str, str]:
        return {name: hashlib.sha256(file.source).hexdigest() for name, file in sorted(self._files.items())}

    @property
    def tree(self) -> ast.Module:
        return _parse(self._files[self.module])

    def mentions(self, *attributes: str) -> bool:
        return any(_attributes(file).intersection(attributes) for file in self._files.values())

    def load(self) -> ModuleType:
        self.activate()
        try:
            return importlib.import_module(self.module)
        except (Exception, SystemExit) as error:
            raise MembenchError(f"Cannot import `{self.module}`: {self.explain(error)}") from error

    def activate(self) -> None:
        """Make these files, as they were hashed, the ones that `import` finds under their names."""
        _IMPORTER.serve(self._files, replace=self._in_project)

    def explain(self, error: BaseException) -> str:
        """Describe an exception, with the last line of the user's code that it passed through."""
        own = {str(file.path) for file in self._files.values()}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in own]
        place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
        return f"{type(error).__name__}: {error}{place}"

    def _collect(self) -> None:
        waiting = list(_with_parents(self.module))
        while waiting:
            name = waiting.pop()
            if name not in self._files and self._may_own(name) and (path := _locate(self._folder, name)):
                file = _File(self._folder, path, b"\n".join(path.read_bytes().splitlines()))
                self._files[name] = file
                waiting.extend(parent for imported in _imports(name, file) for parent in _with_parents(imported))

    def _may_own(self, name: str) -> bool:
        if name == self.module:
            return True
        return _top(name) != _HARNESS if self._in_project else _top(name) == _top(self.module)


def _top(name: str) -> str:
    return name.partition(".")[0]


def _with_parents(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


def _locate(folder: Path, name: str) -> Path | None:
    base = folder.joinpath(*name.split("."))
    return next((path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()), None)


def _installed_folder(module: str, project: Path) -> Path:
    spec = None if _IMPORTER.serves(module) else importlib.util.find_spec(_top(module))
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    for place in places:
        if _locate(Path(place).parent, module):
            return Path(place).parent
    raise MembenchError(f"There is no {module.replace('.', '/')}.py in {project}, and `{module}` is not installed.")


@lru_cache(maxsize=256)
def _parse(file: _File) -> ast.Module:
    try:
        return ast.parse(file.source, file.path)
    except SyntaxError as error:
        raise MembenchError(f"{file.path}:{error.lineno or 1}: not valid Python: {error.msg}") from None


@lru_cache(maxsize=256)
def _attributes(file: _File) -> frozenset[str]:
    return frozenset(node.attr for node in ast.walk(_parse(file)) if isinstance(node, ast.Attribute))


def _imports(name: str, file: _File) -> Iterator[str]:
    """Every name that might be a module that this one imports, at the top or inside a function."""
    package = name.split(".") if file.path.name == "__init__.py" else name.split(".")[:-1]
    for node in ast.walk(_parse(file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else []
            origin = [*start, node.module] if node.module else start
            yield from (".".join([*origin, alias.name]) for alias in node.names)


class _SourceOnly(SourceFileLoader):
    """Skips cached bytecode, which misses an edit of the same length within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Importer:
    """Serves users' modules to `import`. Their folder stays off `sys.path`, where it could shadow a library."""

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self._folders: dict[str, Path] = {}
        self._lock = threading.Lock()

    def serves(self, name: str) -> bool:
        """Whether this name belongs to a project's module, and so must not be mistaken for an installed one."""
        return _top(name) in self._folders

    def serve(self, files: dict[str, _File], replace: bool) -> None:
        with self._lock:
            if files.items() <= self._files.items():
                return
            edited = any(self._files.get(name, file) != file for name, file in files.items())
            folders = {*self._folders.values(), *(file.folder for file in files.values())}
            if edited or (replace and len(folders) > 1):
                # A module holds what it imported, so one edit, or another project, makes all of them stale.
                _forget({*self._folders, *map(_top, files)})
                self._files, self._folders = {}, {}
            if replace:
                new = {_top(name): file for name, file in files.items() if not self.serves(name)}
                for name, file in new.items():
                    _refuse_library_name(name, file)
                _forget(set(new))
                self._folders.update({name: file.folder for name, file in new.items()})
            self._files.update(files)
            if self not in sys.meta_path:
                sys.meta_path.insert(0, self)
            importlib.invalidate_caches()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not self.serves(name) and name not in self._files:
            return None
        folder = self._folders.get(name) or (None if path else self._files[name].folder)
        spec = PathFinder.find_spec(name, [str(folder)] if folder else path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceOnly(name, spec.loader.path)
        return spec


def _forget(top_names: set[str]) -> None:
    for name in list(sys.modules):
        if _top(name) in top_names - {_HARNESS}:
            del sys.modules[name]


def _refuse_library_name(name: str, file: _File) -> None:
    loaded_from = Path(getattr(sys.modules.get(name), "__file__", None) or "")
    if name in sys.stdlib_module_names or "site-packages" in loaded_from.parts:
        raise MembenchError(f"{file.path} would hide the library `{name}`. Give it another name.")


_IMPORTER = _Importer()
