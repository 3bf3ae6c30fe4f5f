"""A user's own class, named in the config as `my_module:MyMemory`."""

import ast
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from pydantic import ConfigDict, field_validator, model_validator

from membench_assets.clock import untimed
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.registry import unknown
from membench_assets.systems.base import CodeChanged, IngestSettings, Memory, RecallSettings, Services, System
from membench_assets.systems.code.late_imports import LateImports
from membench_assets.systems.worker.adapter import adapt
from membench_assets.systems.worker.evolved_file import MARK
from membench_assets.systems.worker.harness import Harness
from membench_assets.systems.worker.user_code import UserCode


class OwnIngest(IngestSettings):
    model_config = ConfigDict(extra="allow")


class OwnRecall(RecallSettings):
    model_config = ConfigDict(extra="allow")


class Plugin(System):
    """Every key under `ingest` and `recall` is an argument of the class's constructor."""

    COSTLY_RECALL = True
    LIBRARIES = ()  # only those that it imports

    ingest: OwnIngest = OwnIngest()
    recall: OwnRecall = OwnRecall()

    @field_validator("kind")
    @classmethod
    def _dotted(cls, kind: str) -> str:
        """Also accept the module as a file, as in `systems/mine.py:Mine`."""
        module, _, name = (part.strip() for part in kind.rpartition(":"))
        module = module.replace("\\", "/").removeprefix("./").removesuffix(".py").replace("/", ".")
        if not name.isidentifier() or not all(part.replace("-", "_").isidentifier() for part in module.split(".")):
            raise ValueError(f"expected a module in the project and a class, as in `my_module:MyMemory`, not {kind!r}")
        return f"{module}:{name}"

    @model_validator(mode="after")
    def _distinct_arguments(self) -> Self:
        if both := self.ingest.model_fields_set & self.recall.model_fields_set:
            raise ValueError(f"`{min(both)}` is under both `ingest` and `recall`, but the constructor takes it once")
        return self

    @property
    def _class_name(self) -> str:
        return self.kind.partition(":")[2]

    def _code(self, workspace: Workspace) -> UserCode:
        code = UserCode(self.kind.partition(":")[0], workspace.root, self._ingest_settings())
        for module, name in code.project_files.items():
            if MARK.encode() in code.files[module].content:
                raise MembenchError(
                    f"{name} came from `membench evolve`, and as `{self.kind}` it would run with your keys and gold "
                    f"answers in reach. Use `{{kind: evolved, path: {name}}}`, or read it and remove its first line."
                )
        return code

    def code(self, workspace: Workspace) -> dict[str, Any]:
        return {**super().code(workspace), **self._code(workspace).identity}

    def format_1_code(self, workspace: Workspace) -> dict[str, Any]:
        return {**super().code(workspace), "source": self._code(workspace).byte_hashes}

    def source_files(self, workspace: Workspace) -> dict[str, bytes]:
        files = {name: file for name, file in self._code(workspace).files.items() if file.path.suffix == ".py"}
        ends = {name: "/__init__.py" if file.path.stem == "__init__" else ".py" for name, file in files.items()}
        return {name.replace(".", "/") + ends[name]: file.content for name, file in files.items()}

    def note_imports(self, workspace: Workspace) -> None:
        """Import its module, and note what that loads."""
        (code := self._code(workspace)).load()
        self.late_imports(workspace).add(code.late_imports())

    def saves(self, workspace: Workspace) -> bool:
        code = self._code(workspace)
        methods = _written_methods(code.tree, self._class_name) or set(dir(self._class(code)))
        return {"save", "load"} <= methods and "query" in methods

    def predictable(self, workspace: Workspace) -> bool:
        """Only running a class would show how often it asks a model."""
        return not self._code(workspace).mentions("ask", "ask_all")

    def open(self, services: Services) -> Memory:
        code = self._code(services.workspace)
        own_class = self._class(code)
        harness = Harness(services)
        arguments = self._arguments(inspect.signature(own_class), harness)

        running = _Calls(code, harness, self.late_imports(services.workspace)).running
        try:
            with running():
                instance = own_class(**arguments)
        except MembenchError:
            raise
        except Exception as error:
            raise MembenchError(f"Cannot start {self.kind}: {code.explain(error)}") from error
        return adapt(instance, self.returns, running)

    def _class(self, code: UserCode) -> Any:
        module = code.load()
        if not callable(found := getattr(module, self._class_name, None)):
            classes = (name for name, value in vars(module).items() if inspect.isclass(value))
            raise MembenchError(f"{module.__file__}: {unknown('class', self._class_name, classes)}")
        return found

    def _arguments(self, signature: inspect.Signature, harness: Harness) -> dict[str, Any]:
        # The harness enforces `k` and the budget itself, so a class gets them only by naming them.
        offered = {"k": self.recall.k, "budget_tokens": self.recall.budget_tokens, "harness": harness}
        arguments = {name: value for name, value in offered.items() if name in signature.parameters and value}
        arguments |= self.ingest.model_dump() | self.recall.model_dump(exclude=set(offered))
        try:
            signature.bind(**arguments)
        except TypeError as error:
            raise MembenchError(
                f"{self.kind}{signature} does not fit the keys under `ingest` and `recall` in the config: {error}."
            ) from None
        return arguments


class _Calls:
    """What surrounds each call of a user's class."""

    def __init__(self, code: UserCode, harness: Harness, late: LateImports) -> None:
        self._code = code
        self._harness = harness
        self._late = late
        self._expected = late.now()
        self._noted = -1

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with self._code.running(), self._harness.watch():
                yield
        finally:
            if self._noted != self._code.amount_loaded:
                self._note_imports()

    @untimed()
    def _note_imports(self) -> None:
        self._noted, pieces = self._code.amount_loaded, self._code.late_imports()
        if pieces.keys() - self._expected.keys():
            self._late.add(pieces)
        if changed := [name for name, state in pieces.items() if self._expected.setdefault(name, state) != state]:
            raise CodeChanged(f"{changed[0]} changed")


def _written_methods(tree: ast.Module, name: str) -> set[str] | None:
    """A plain class's methods, read from its source so that a plan need not import it. None if it inherits."""
    for node in reversed(tree.body):
        if isinstance(node, ast.ClassDef) and node.name == name and not node.bases:
            return {member.name for member in node.body if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef)}
    return None
