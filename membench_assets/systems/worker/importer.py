"""Serves users' modules to `import` as they were hashed, and notes all other code that they load."""

import os
import sys
import sysconfig
import threading
import time
from collections.abc import Mapping, Sequence
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from membench_assets.errors import MembenchError
from membench_assets.systems.code.closure import top
from membench_assets.systems.code.packages import package_of
from membench_assets.systems.code.parts import FOLDER, PACKAGE
from membench_assets.systems.code.search_path import SearchPath, remove_additions, users_code_is_running
from membench_assets.systems.code.sources import SourceFile

_STARTED = time.time()
_HARNESS = f"{FOLDER}{os.sep}"
_STDLIB = f"{sysconfig.get_path('stdlib')}{os.sep}"


class _HashedSource(SourceFileLoader):
    """Runs the bytes that were hashed. The file may have changed since, and cached bytecode can miss an edit."""

    def __init__(self, name: str, file: SourceFile) -> None:
        super().__init__(name, str(file.path))
        self._content = file.content

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self._content, self.path)


class Importer:
    """Serves one system at a time. Its project stays off `sys.path`, where it could shadow a library."""

    def __init__(self) -> None:
        self.loaded: dict[str, SourceFile] = {}  # by path: the users' files that have run and are not forgotten
        self.packages: set[str] = set()  # that the present system has loaded
        self.all_packages: set[str] = set()  # that any has, and so no other will be seen to load
        self._system: object = None
        self._project = Path()
        self._files: dict[str, SourceFile] = {}  # by path
        self._names: set[str] = set()
        self._in_project: set[str] = set()  # top-level names
        self._generated: set[str] = set()
        self._busy = threading.local()

    def serve(self, system: object, project: Path, modules: Mapping[str, SourceFile], in_project: set[str]) -> None:
        for name in in_project - self._in_project:
            _refuse_library_name(name, project)
        files = {str(file.path): file for file in modules.values()}
        edited = any((files.get(path) or _now(file)) != file for path, file in self.loaded.items())
        # A module holds what it imported, so one edit makes all stale. And a module that is loaded is imported unseen.
        if edited or (system != self._system and self.loaded.keys() - files.keys()):
            self._forget(everything=edited)
        for name, file in modules.items():
            unseen = name in sys.modules and str(file.path) not in self.loaded and top(name) != PACKAGE
            if unseen and (top(name) in in_project or file.path.stat().st_ctime > _STARTED):
                _drop(name)
        for name in in_project if project != self._project else ():
            if name in sys.modules and not getattr(sys.modules[name], "__file__", None):
                _drop(name)  # another project's folder of this name
        if system != self._system:
            self.packages = set()
        if self._system is None:
            sys.meta_path.insert(0, self)
            sys.addaudithook(self._audit)
        self._system, self._project, self._in_project = system, project, in_project
        self._files, self._names = files, set(modules)
        invalidate_caches()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in self._in_project:
            spec = PathFinder.find_spec(name, [str(self._project)])
        elif name in self._names or self._callers():
            finders = (one for one in sys.meta_path if one is not self and hasattr(one, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
            if not (spec or path) and self._callers() == "own":
                spec = PathFinder.find_spec(name, [str(self._project)])
        else:
            return None
        if spec and type(spec.loader) is SourceFileLoader and (file := self._note(spec.loader.path)):
            spec.loader = _HashedSource(name, file)
        return spec

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Sees code that is run by its path too, and extension modules."""
        if event == "exec":
            path = getattr(arguments[0], "co_filename", None)
        elif event == "import":
            path = arguments[1]
        elif event == "open" and str(arguments[0]).endswith(".py"):
            path = str(arguments[0])
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._generated.update([str(_absolute(path))] if self._callers() else [])
                return
        else:
            return
        if path and not path.startswith("<") and not getattr(self._busy, "noting", False):
            self._note(path)

    def _note(self, written: str) -> SourceFile | None:
        """Note a file that is about to run, if the system brought that about. Returns it if it is the user's own."""
        if file := self._files.get(written):
            return self.loaded.setdefault(written, file)
        if written.startswith(_HARNESS) or not (callers := self._callers()):
            return None
        self._busy.noting = True
        try:
            path, search = _absolute(written), SearchPath()
            if package := package_of(path, search.folders):
                self.packages.add(package)
                self.all_packages.add(package)
                return None
            within_reach = callers == "own" or any(map(path.is_relative_to, (self._project, *search.folders)))
            path = next((one for one in path.parents if one.is_file()), path)  # the zip archive that it is in
            if _in_stdlib(written) or str(path) in self._generated or not (within_reach and path.is_file()):
                return None
            self.loaded[written] = self.loaded[str(path)] = file = self._files.get(str(path)) or SourceFile.read(path)
            return file
        finally:
            self._busy.noting = False

    def _callers(self) -> str | None:
        """`own` if the user's code is calling, `library` if it is through a library, and None if it is not."""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_filename == __file__:
            frame = frame.f_back
        callers = "own"
        while frame:
            if (file := frame.f_code.co_filename).startswith(_HARNESS):
                return None
            if file in self.loaded:
                return callers
            callers = callers if file.startswith("<") or _in_stdlib(file) else "library"
            frame = frame.f_back
        # Only the standard library is on this thread, as when `import_module` is handed to a pool.
        return callers if callers == "own" and users_code_is_running() else None

    def _forget(self, *, everything: bool) -> None:
        files = {name: str(vars(module).get("__file__")) for name, module in _modules().items()}
        own = {name: file for name, file in files.items() if file in self.loaded and top(name) != PACKAGE}
        # An extension module cannot be loaded twice, so its package is loaded again only after an edit.
        extensions = {name for name, file in own.items() if not file.endswith(".py")}
        spared = set() if everything else set(map(top, extensions))
        kept = {name for name in own if name in extensions or top(name) in spared}
        for name in own.keys() - kept:
            _drop(name)
        self.loaded = {own[name]: self.loaded[own[name]] for name in kept}
        remove_additions()


def _modules() -> dict[str, ModuleType]:
    # Lazy modules load when they are touched.
    return {name: module for name, module in list(sys.modules.items()) if type(module) is ModuleType}


def _drop(name: str) -> None:
    parent, _, leaf = name.rpartition(".")
    module = sys.modules.pop(name)
    if parent in sys.modules and vars(sys.modules[parent]).get(leaf) is module:
        delattr(sys.modules[parent], leaf)


def _absolute(path: str) -> Path:
    return Path(os.path.normpath(Path(path).absolute()))  # links stay, as they do on `sys.path`


def _now(file: SourceFile) -> SourceFile | None:
    return SourceFile.read(file.path) if file.path.is_file() else None


def _in_stdlib(file: str) -> bool:
    return file.startswith(_STDLIB) and "-packages" not in file


def _refuse_library_name(name: str, project: Path) -> None:
    loaded_from = Path(getattr(sys.modules.get(name), "__file__", None) or "")
    if name in sys.stdlib_module_names or "site-packages" in loaded_from.parts:
        raise MembenchError(f"`{name}` in {project} would hide the library `{name}`. Give it another name.")


IMPORTER = Importer()
