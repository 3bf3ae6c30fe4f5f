"""A user's module with all that it imports: hashed without running it, and then as its worker is seen to load more."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from membench_assets.errors import MembenchError
from membench_assets.systems.code.closure import closure, top, with_parents
from membench_assets.systems.code.environment import Environment
from membench_assets.systems.code.late_imports import Pieces, piece_name
from membench_assets.systems.code.packages import package_of, package_state, with_requirements
from membench_assets.systems.code.parts import PACKAGE, parts_behind
from membench_assets.systems.code.search_path import SearchPath
from membench_assets.systems.code.sources import SourceFile
from membench_assets.systems.worker.evolved_file import MARK
from membench_assets.systems.worker.messages import Loaded


class NoModule(MembenchError):
    pass


class UserCode:
    """A module in the project's folder, or else wherever `import` finds it."""

    def __init__(self, module: str, project: Path, environment: Environment | None = None) -> None:
        self.module = module
        self.project = project
        search = SearchPath(environment, first=[project])
        self.environment = search.environment
        found = search.find(module)
        self._in_project = bool(found and found.file and self._lies_in_project(module, found.file))
        self._search = search if self._in_project else SearchPath(environment, last=[project])
        self._closure = closure([module], self._search, self._in_own_package)
        self.files = self._closure.files
        if module not in self.files:
            path = module.replace(".", "/")
            raise NoModule(f"There is no {path}.py in {project}, and `{module}` is not installed.")
        for name in (module, *self.project_files):
            self.files[name].check()
        self._late_files: dict[Path, SourceFile] = {}
        self.loaded_packages: set[str] = set()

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
        return {name: path.relative_to(self.project).as_posix() for name, path in own.items()}

    @property
    def source_files(self) -> dict[str, bytes]:
        """By path, for a bundle."""
        files = {name: file for name, file in self.files.items() if file.path.suffix == ".py"}
        ends = {name: "/__init__.py" if file.path.stem == "__init__" else ".py" for name, file in files.items()}
        return {name.replace(".", "/") + ends[name]: file.content for name, file in files.items()}

    @property
    def tree(self) -> ast.Module:
        return self.files[self.module].tree()

    def mentions(self, *names: str) -> bool:
        return any(file.names.intersection(names) for file in self.files.values())

    def add_loaded(self, loaded: Iterable[Loaded]) -> None:
        known = {file.path for file in self.files.values()}
        for one in loaded:
            if package := package_of(path := Path(one.path), self._search.folders):
                self.loaded_packages.add(package)
            elif path not in known and (one.source is not None or path.is_file()):
                self._late_files[path] = SourceFile.read(path) if one.source is None else SourceFile(path, one.source)

    def late_imports(self) -> Pieces:
        """What it has loaded so far beyond `identity`, as that was when it was loaded."""
        files, environment = self._late_files.values(), self.environment
        behind = closure((name for file in files for name in file.imports("")), self._search)
        packages = with_requirements({*self.loaded_packages, *behind.packages, *self._closure.packages}, environment)
        return {
            **{piece_name(file.path, self.project, environment): file.hash for file in files},
            **{f"module {name}": state for name, state in parts_behind(behind.names).items()},
            **{f"package {name}": package_state(name, environment) for name in packages - self._closure.packages},
        }

    def _in_own_package(self, name: str) -> bool:
        return name == self.module or top(name) == top(self.module) != PACKAGE

    def _lies_in_project(self, name: str, path: Path) -> bool:
        base = self.project.joinpath(*name.split("."))
        return path in (base / "__init__.py", base.with_name(f"{base.name}.py"))


def dotted(kind: str) -> str | None:
    """As `module:Name`, also from a file, as in `systems/mine.py:Mine`. None if it is neither."""
    module, _, name = (part.strip() for part in kind.rpartition(":"))
    module = module.replace("\\", "/").removeprefix("./").removesuffix(".py").replace("/", ".")
    valid = name.isidentifier() and all(part.replace("-", "_").isidentifier() for part in module.split("."))
    return f"{module}:{name}" if valid else None


def named_code(kind: str, project: Path, environment: Environment) -> UserCode:
    """The code behind `module:Name`, which will run with no sandbox. Raises if a model may have written any of it."""
    code = UserCode(kind.partition(":")[0], project, environment)
    for module, file in code.files.items():
        if MARK.encode() in file.content:
            name = code.project_files.get(module, file.path)
            raise MembenchError(
                f"{name} came from `membench evolve`, and as `{kind}` it would run with your keys and gold "
                f"answers in reach. Use `{{kind: evolved, path: {name}}}`, or read it and remove its first line."
            )
    return code
