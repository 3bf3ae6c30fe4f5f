"""A user's loader or scorer, named in the config as `my_module:Name`. It is watched and run as a system's class is."""

from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from pydantic import ConfigDict

from membench_assets.config import Names, Workspace
from membench_assets.differences import differences
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.llm.credentials import masked
from membench_assets.store.files import fingerprint
from membench_assets.systems.base import Services, SystemFailed
from membench_assets.systems.code.late_imports import LateImports
from membench_assets.systems.code.watch import watched_hashes
from membench_assets.systems.worker.class_worker import CodeWorker, OwnClass, explained
from membench_assets.systems.worker.messages import Raised
from membench_assets.systems.worker.process_settings import ProcessSettings
from membench_assets.systems.worker.user_code import UserCode, dotted, named_code


class FunctionSettings(ProcessSettings):
    """Every key that is not a field is an argument of the user's function, or of the constructor of their class."""

    model_config = ConfigDict(extra="allow")
    OPERATIONAL = frozenset({"timeout", "in_process"})

    version: str | None = None  #: change it when something with no file changes, such as a database
    watch: Names = ()  #: files, folders or patterns that count as its code
    in_process: bool = False  #: run in membench's process, with no time limit, for debuggers. Ignored on held-out data


@dataclass(frozen=True)
class Role:
    """How a loader or a scorer is called."""

    method: str  # of a class
    offered: Mapping[str, Any] = field(default_factory=dict)  # arguments that it gets only by naming them
    per_call: Collection[str] = ()  # the names of the values that come with each call


class OwnFunction:
    """The code as it was when the project was read. Making one runs none of it."""

    def __init__(self, kind: str, role: Role, settings: FunctionSettings, workspace: Workspace) -> None:
        self.kind = kind
        self.role = role
        self.settings = settings
        self.workspace = workspace
        self.identity = self._identity()
        self._starts = False

    def source_files(self) -> dict[str, bytes]:
        return self._code().source_files

    def check_unchanged(self) -> None:
        """Raise if the code is no longer what `identity` names. Call it before keeping a result."""
        try:
            change = differences(self.identity, self._identity())
        except MembenchError as error:
            change = str(error)
        if change:
            raise _changed(self.kind, change)

    def check_start(self) -> None:
        """Raise if it cannot be imported, or does not fit its settings."""
        if not self._starts:
            with ModelClient(self.workspace) as calls, closing(self.worker(calls, notes_imports=False)) as worker:
                worker.start()
            self._starts = True

    def worker(self, calls: ModelClient, *, notes_imports: bool = True) -> "FunctionWorker":
        """One that is not started yet. `calls` only tells it when the run is stopped."""
        self.check_unchanged()
        code = self._code()
        own = OwnClass(code, self.kind.partition(":")[2], dict(self.settings.model_extra or {}), {**self.role.offered})
        late = self._late_imports(code, self._written(code)) if notes_imports else None
        return FunctionWorker(self, own, late, Services(self.workspace, calls))

    def _code(self) -> UserCode:
        return named_code(self.kind, self.workspace.root, self.settings.environment(self.workspace))

    def _written(self, code: UserCode) -> dict[str, Any]:
        watch = {"watch": watched_hashes(self.settings.watch, self.workspace)} if self.settings.watch else {}
        return {**code.identity, **watch, **self.settings.environment_code(self.workspace)}

    def _late_imports(self, code: UserCode, written: dict[str, Any]) -> LateImports:
        arguments = self.settings.model_dump(mode="json", include=set(self.settings.model_extra or ()))
        return LateImports(self.workspace, fingerprint([self.kind, written, arguments]), code.environment)

    def _identity(self) -> dict[str, Any]:
        written = self._written(code := self._code())
        changed = self._late_imports(code, written).changed()
        return written | ({"imported": changed} if changed else {})


class FunctionWorker(CodeWorker):
    WHAT = "class or function"

    def __init__(self, function: OwnFunction, own: OwnClass, late: LateImports | None, services: Services) -> None:
        settings = function.settings
        if settings.in_process and (settings.python or settings.requires):
            raise MembenchError("`python` and `requires` need a process of their own, so not `in_process`.")
        here = settings.runs_here(wanted=settings.in_process, needs_process=bool(settings.python or settings.requires))
        super().__init__(function.kind, own, late, services, timeout=settings.timeout, in_process=here)
        self._function = function
        self.named: Collection[str] = ()  # the values of each call that it asks for by name
        self.takes_any = False

    def _make(self) -> Any:
        self._import()
        own, role, settings = self._own, self._function.role, self._function.settings
        taken = settings.model_fields_set - {*own.arguments, *own.offered}
        arguments = (own.name, role.method, own.arguments, own.offered, list(role.per_call), taken)
        with explained(f"Cannot start {self._kind}"):
            self.named, self.takes_any = self.call("function", *arguments, starting=True)
        return {"name": own.name, "stateless": True}

    def _failure(self, raised: Raised) -> Exception:
        """Whatever it raises may quote the question in hand, so none of it passes for a message of membench's."""
        if "MembenchError" in raised.kinds:
            return SystemFailed(masked(raised.error), masked(raised.trace), kinds=raised.kinds)
        return super()._failure(raised)

    def _changed(self, change: str) -> Exception:
        return _changed(self._kind, change)


def function_name(written: str) -> str:
    if not (kind := dotted(written)):
        raise MembenchError(f"expected a module and a class or function, as in `my_module:Name`, not {written!r}")
    return kind


def _changed(kind: str, change: str) -> MembenchError:
    return MembenchError(f"The code of {kind} changed during this run ({change}), so that work is not kept. Run again.")
