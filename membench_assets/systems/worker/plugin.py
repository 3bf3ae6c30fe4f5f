"""A user's own class, named in the config as `my_module:MyMemory`."""

import ast
from contextlib import closing
from typing import Any, Self

from pydantic import ConfigDict, field_validator, model_validator

from membench_assets.config import Workspace
from membench_assets.llm import ModelClient
from membench_assets.store.files import fingerprint
from membench_assets.systems.base import EVERY_FEATURE, IngestSettings, Memory, RecallSettings, Services
from membench_assets.systems.code.late_imports import LateImports
from membench_assets.systems.worker.adapter import Adapter
from membench_assets.systems.worker.class_worker import ClassWorker, OwnClass
from membench_assets.systems.worker.process_settings import InOwnProcess
from membench_assets.systems.worker.user_code import UserCode, dotted, named_code
from membench_assets.types import Feature

_ATTRIBUTES: dict[str, set[str]] = {}  # of each class that was imported to tell, by its code


class OwnIngest(IngestSettings):
    model_config = ConfigDict(extra="allow")


class OwnRecall(RecallSettings):
    model_config = ConfigDict(extra="allow")


class Plugin(InOwnProcess):
    """Every key under `ingest` and `recall` is an argument of the class's constructor."""

    OPERATIONAL = InOwnProcess.OPERATIONAL | {"in_process"}

    ingest: OwnIngest = OwnIngest()  #: any keys, as arguments of the constructor
    recall: OwnRecall = OwnRecall()  #: any keys, as arguments of the constructor
    # It runs one case at a time, and excludes `python`, `requires` and `gateway`.
    in_process: bool = False  #: run in membench's process, with no time limit, for debuggers. Ignored on held-out data

    @field_validator("kind")
    @classmethod
    def _dotted(cls, kind: str) -> str:
        if not (named := dotted(kind)):
            raise ValueError(f"expected a module in the project and a class, as in `my_module:MyMemory`, not {kind!r}")
        return named

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if both := self.ingest.model_fields_set & self.recall.model_fields_set:
            raise ValueError(f"`{min(both)}` is under both `ingest` and `recall`, but the constructor takes it once")
        if self.in_process and (self.python or self.requires or self.gateway):
            raise ValueError("`python`, `requires` and `gateway` need a process of their own, so not `in_process`")
        return self

    @property
    def _class_name(self) -> str:
        return self.kind.partition(":")[2]

    def _code(self, workspace: Workspace) -> UserCode:
        return named_code(self.kind, workspace.root, self.environment(workspace))

    def code(self, workspace: Workspace) -> dict[str, Any]:
        return {**super().code(workspace), **self._code(workspace).identity}

    def format_1_code(self, workspace: Workspace) -> dict[str, Any]:
        return {**super().code(workspace), "source": self._code(workspace).byte_hashes}

    def source_files(self, workspace: Workspace) -> dict[str, bytes]:
        return self._code(workspace).source_files

    def note_imports(self, workspace: Workspace) -> None:
        """Import its module, and note what that loads."""
        self._imported(workspace, self.late_imports(workspace))

    def check_start(self, workspace: Workspace) -> None:
        self._attributes(workspace)

    def saves(self, workspace: Workspace) -> bool:
        methods = _written_methods(self._code(workspace).tree, self._class_name) or self._attributes(workspace)
        return {"save", "load", "query"} <= methods

    def features(self, workspace: Workspace) -> list[Feature]:
        return [feature for feature in EVERY_FEATURE if f"<{feature}>" in self._attributes(workspace)]

    def named_limits(self, workspace: Workspace) -> set[str]:
        """Those of `k` and `budget_tokens` that its constructor takes."""
        return {name for name in ("k", "budget_tokens") if f"({name})" in self._attributes(workspace)}

    def predictable(self, workspace: Workspace) -> bool:
        """Only running a class would show how often it asks a model."""
        return super().predictable(workspace) and not self._code(workspace).mentions("ask", "ask_all")

    def cases_at_once(self) -> int:
        return 1 if self._runs_here() else self.concurrency

    def open(self, services: Services) -> Memory:
        return Adapter(self._worker(services, self.late_imports(services.workspace)), self.returns).started()

    def _runs_here(self) -> bool:
        needs_process = bool(self.python or self.requires or self.gateway or self.timeout)
        return self.runs_here(wanted=self.in_process, needs_process=needs_process)

    def _attributes(self, workspace: Workspace) -> set[str]:
        code = self._code(workspace)
        key = fingerprint([self.kind, str(code.project), str(code.environment.python), code.identity])
        if key not in _ATTRIBUTES:
            _ATTRIBUTES[key] = self._imported(workspace, None)
        return _ATTRIBUTES[key]

    def _imported(self, workspace: Workspace, late: LateImports | None) -> set[str]:
        with ModelClient(workspace) as calls, closing(self._worker(Services(workspace, calls), late)) as worker:
            return worker.attributes()

    def _worker(self, services: Services, late: LateImports | None) -> ClassWorker:
        # The harness enforces `k` and the budget itself, so a class gets them only by naming them.
        offered = {"k": self.recall.k, "budget_tokens": self.recall.budget_tokens}
        arguments = self.ingest.model_dump() | self.recall.model_dump(exclude={*offered, "harness"})
        own = OwnClass(self._code(services.workspace), self._class_name, arguments, offered)
        return ClassWorker(self, own, late, services, in_process=self._runs_here())


def _written_methods(tree: ast.Module, name: str) -> set[str] | None:
    """A plain class's methods, read from its source so that a plan need not import it. None if it inherits."""
    for node in reversed(tree.body):
        if isinstance(node, ast.ClassDef) and node.name == name and not node.bases:
            return {member.name for member in node.body if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef)}
    return None
