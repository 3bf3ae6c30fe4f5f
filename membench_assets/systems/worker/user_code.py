"""A user's module with all that it imports: hashed without running it, and imported as it was hashed."""

import ast
import hashlib
import importlib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from membench_assets.errors import MembenchError
from membench_assets.systems.code.closure import closure, top, with_parents
from membench_assets.systems.code.late_imports import Pieces, piece_name
from membench_assets.systems.code.packages import package_state, with_requirements
from membench_assets.systems.code.parts import PACKAGE, parts_behind
from membench_assets.systems.code.search_path import SearchPath, noting_additions
from membench_assets.systems.code.sources import IMPORT_FUNCTIONS
from membench_assets.systems.worker.importer import IMPORTER


class UserCode:
    """A module in the project's folder, or else wherever `import` finds it. Nothing is executed before `load`."""

    _served: ClassVar["UserCode | None"] = None

    def __init__(self, module: str, project: Path, settings: object = None) -> None:
        """`settings` tell apart the systems that share this code, since each may import other modules."""
        self.module = module
        self._project = project
        self._settings = settings
        search = SearchPath(first=[project])
        found = search.find(module)
        self._in_project = bool(found and found.file and self._lies_in_project(module, found.file))
        self._search = search if self._in_project else SearchPath(last=[project])
        self._closure = closure([module], self._search, self._in_own_package)
        self.files = self._closure.files
        if module not in self.files:
            path = module.replace(".", "/")
            raise MembenchError(f"There is no {path}.py in {project}, and `{module}` is not installed.")
        for name in (module, *self.project_files):
            self.files[name].check()

    @property
    def hashes(self) -> dict[str, str]:
        return {name: file.hash for name, file in sorted(self.files.items())}

    @property
    def identity(self) -> dict[str, Any]:
        return {"source": self.hashes, **self._closure.dependencies()}

    @property
    def byte_hashes(self) -> dict[str, str]:
        """As format 1 had them: of the modules in the project, or else of those in the module's own package."""
        own = self.project_files if self._in_project else set(filter(self._in_own_package, self.files))
        hashes, waiting = {}, [self.module]
        while waiting:
            for name in with_parents(waiting.pop()):
                if name in own and name not in hashes:
                    hashes[name] = hashlib.sha256(b"\n".join(self.files[name].content.splitlines())).hexdigest()
                    waiting += self.files[name].imports(name, by_call=False)
        return dict(sorted(hashes.items()))

    @cached_property
    def project_files(self) -> dict[str, str]:
        """The path of each of its modules that is in the project's folder."""
        own = {name: file.path for name, file in sorted(self.files.items()) if self._lies_in_project(name, file.path)}
        return {name: path.relative_to(self._project).as_posix() for name, path in own.items()}

    @property
    def tree(self) -> ast.Module:
        return self.files[self.module].tree()

    def mentions(self, *names: str) -> bool:
        return any(file.names.intersection(names) for file in self.files.values())

    def load(self) -> ModuleType:
        try:
            with self.running():
                return importlib.import_module(self.module)
        except MembenchError:
            raise
        except (Exception, SystemExit) as error:
            raise MembenchError(f"Cannot import `{self.module}`: {self.explain(error)}") from error

    @contextmanager
    def running(self) -> Iterator[None]:
        """Wrap each call into this code, which may import more."""
        if UserCode._served is not self:
            system = (self._project, self.module, self._settings)
            IMPORTER.serve(system, self._project, self.files, set(map(top, self.project_files)))
            UserCode._served = self
        with noting_additions():
            yield

    @property
    def amount_loaded(self) -> int:
        return len(IMPORTER.loaded) + len(IMPORTER.packages)

    def late_imports(self) -> Pieces:
        """What it has loaded so far beyond `identity`, as that was when it was loaded."""
        known = {file.path for file in self.files.values()}
        files = [file for file in list(IMPORTER.loaded.values()) if file.path not in known]
        behind = closure((name for file in files for name in file.imports("")), self._search)
        computed = self.mentions(*IMPORT_FUNCTIONS) or any(file.names.intersection(IMPORT_FUNCTIONS) for file in files)
        loaded = IMPORTER.all_packages if computed else IMPORTER.packages
        packages = with_requirements({*loaded, *behind.packages, *self._closure.packages}) - self._closure.packages
        return {
            **{piece_name(file.path, self._project): file.hash for file in files},
            **{f"module {name}": state for name, state in parts_behind(behind.names).items()},
            **{f"package {name}": package_state(name) for name in packages},
        }

    def explain(self, error: BaseException) -> str:
        """Describe an exception, with the last line of the user's code that it passed through."""
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in IMPORTER.loaded]
        place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
        return f"{type(error).__name__}: {error}{place}"

    def _in_own_package(self, name: str) -> bool:
        return name == self.module or top(name) == top(self.module) != PACKAGE

    def _lies_in_project(self, name: str, path: Path) -> bool:
        base = self._project.joinpath(*name.split("."))
        return path in (base / "__init__.py", base.with_name(f"{base.name}.py"))
