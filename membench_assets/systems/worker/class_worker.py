"""The worker of a user's class. It runs as the user, with their files and network in reach."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from membench_assets.clock import untimed
from membench_assets.errors import MembenchError, RunStopped
from membench_assets.llm.credentials import masked
from membench_assets.progress import printer, say
from membench_assets.registry import unknown
from membench_assets.sandbox import Limits, Process, Stopped, launcher, spawn
from membench_assets.systems.base import CallFailed, CodeChanged, Services, SystemFailed
from membench_assets.systems.code.closure import top
from membench_assets.systems.code.late_imports import LateImports
from membench_assets.systems.worker.harness import Harness
from membench_assets.systems.worker.links import SCRIPT, DirectLink, Link, ProcessLink
from membench_assets.systems.worker.messages import Outcome, Raised
from membench_assets.systems.worker.process_settings import InOwnProcess
from membench_assets.systems.worker.user_code import UserCode
from membench_assets.systems.worker.worker import Worker
from membench_assets.types import Status

if TYPE_CHECKING:
    from membench_assets.systems.gateway.server import Gateway

_LIMITS = Limits(seconds=600, output=1 << 30)  # for taking in a message, and for the size of one
_MODEL_CLIENTS = {"anthropic", "google-genai", "litellm", "openai"}


class MissingLibrary(MembenchError):
    pass


@dataclass(frozen=True)
class OwnClass:
    code: UserCode
    name: str
    arguments: dict[str, Any]
    offered: dict[str, Any]  # arguments that it gets only by naming them


class CodeWorker(Worker):
    """Imports a user's module as it was hashed, and notes what else that loads."""

    WHAT: ClassVar[str] = "class"

    def __init__(
        self,
        kind: str,
        own: OwnClass,
        late: LateImports | None,
        services: Services,
        *,
        timeout: float | None,
        in_process: bool,
    ) -> None:
        """Without `late`, what it loads is not noted, and no file is written."""
        super().__init__(Harness(services), timeout)
        self._kind = kind
        self._own = own
        self._services = services
        self._in_process = in_process
        self._print = printer(own.name)
        self._late = late
        self._expected = late.now() if late else {}
        self._noted = False

    def _connect(self) -> Link:
        if self._in_process:
            return DirectLink(self._harness.serve)
        environment, variables = self._own.code.environment, self._variables()
        command = [str(environment.python), *launcher(SCRIPT, {"RLIMIT_CORE": 0}, environment.path)]
        try:
            process = Process(spawn(command, variables), _LIMITS).ready()
        except (OSError, Stopped) as error:
            raise MembenchError(f"Cannot start {environment.python} for {self._kind}: {error}") from None
        return ProcessLink(process, self._harness.serve, self._waiting, self._printed, sandboxed=False)

    def _variables(self) -> dict[str, str]:
        return self._own.code.environment.variables(os.environ)

    def _import(self) -> set[str]:
        code, own = self._own.code, self._own
        files = {name: file for name, file in code.files.items() if file.path.suffix == ".py"}
        sources = {name: (str(file.path), file.content) for name, file in files.items()}
        path = [*code.environment.path, str(SCRIPT.parent)]
        arguments = (code.module, str(code.project), sources, set(map(top, code.project_files)), path)
        with explained(f"Cannot import `{code.module}`"):
            self.call("import", *arguments, starting=True)
            members = self.call("members", own.name, starting=True)
        if members["attributes"] is None:
            known = members["classes"] + (members["functions"] if "function" in self.WHAT else [])
            raise MembenchError(f"{code.files[code.module].path}: {unknown(self.WHAT, own.name, known)}")
        return set(members["attributes"])

    def _failure(self, raised: Raised) -> Exception:
        if "BdbQuit" in raised.kinds:
            return RunStopped("The debugger was quit.")
        if "MembenchError" in raised.kinds:
            return MembenchError(raised.error)
        return SystemFailed(masked(raised.error), masked(raised.trace), raised.status or Status.FAILED, raised.kinds)

    def _waiting(self) -> bool:
        self._services.calls.raise_if_stopped()
        return False

    def _printed(self, text: str) -> None:
        self._print(masked(text))

    @untimed()
    def _note(self, outcome: Outcome) -> None:
        if not self._late or (self._noted and not outcome.loaded):
            return
        self._own.code.add_loaded(outcome.loaded)
        self._noted, pieces = True, self._own.code.late_imports()
        if pieces.keys() - self._expected.keys():
            self._late.add(pieces)
        if changed := [name for name, state in pieces.items() if self._expected.setdefault(name, state) != state]:
            raise self._changed(f"{changed[0]} changed")

    def _changed(self, change: str) -> Exception:
        return CodeChanged(change)


class ClassWorker(CodeWorker):
    """The worker of a system's class, with its gateway."""

    def __init__(
        self, system: InOwnProcess, own: OwnClass, late: LateImports | None, services: Services, *, in_process: bool
    ) -> None:
        super().__init__(system.kind, own, late, services, timeout=system.timeout, in_process=in_process)
        self._system = system
        self._gateway: Gateway | None = None

    def attributes(self) -> set[str]:
        """Import the class, and name what it has. No instance is made."""
        self._link = self._connect()
        return self._import()

    def call(self, command: str, *arguments: Any, starting: bool = False) -> Any:
        try:
            return super().call(command, *arguments, starting=starting)
        except CallFailed:
            if command == "close":  # no result rests on that call
                return None
            if command == "ingest" and self._gateway:  # a library's other tasks would go on, into the next case
                self.close()
            raise

    def close(self) -> None:
        gateway, self._gateway = self._gateway, None
        try:
            super().close()
        finally:
            if gateway:
                gateway.close()

    def _variables(self) -> dict[str, str]:
        if not self._system.gateway:
            return super()._variables()
        from membench_assets.systems.gateway.server import Gateway

        # One for each process, whose last requests must not fail the next one's calls.
        self._gateway = Gateway(self._system.gateway, self._services)
        return self._gateway.environment(super()._variables())

    def _make(self) -> Any:
        self._import()
        own = self._own
        with explained(f"Cannot start {self._system.kind}"):
            return self.call("make", own.name, own.arguments, own.offered, self._system.returns, None, starting=True)

    @contextmanager
    def _watch(self) -> Iterator[None]:
        with self._harness.watch(), self._gateway.watch() if self._gateway else nullcontext():
            yield

    def _waiting(self) -> bool:
        return super()._waiting() or bool(self._gateway and self._gateway.busy)

    @untimed()
    def _note(self, outcome: Outcome) -> None:
        super()._note(outcome)
        if not self._gateway and (clients := self._own.code.loaded_packages & _MODEL_CLIENTS):
            _warn_of_own_client(self._kind, min(clients))


@cache
def _warn_of_own_client(kind: str, package: str) -> None:
    say(f"warning: {kind} uses `{package}`. Calls that it makes so are not cached, capped or counted; see `gateway`.")


@contextmanager
def explained(what: str) -> Iterator[None]:
    """No question is in hand yet, so a failure is the step's."""
    try:
        yield
    except (SystemFailed, CallFailed) as error:
        missing = isinstance(error, SystemFailed) and "ImportError" in error.kinds
        # A crash or a hang has no exception to give its place.
        stack = f"\n{error.trace}" if isinstance(error, SystemFailed) and not error.kinds else ""
        raise (MissingLibrary if missing else MembenchError)(f"{what}: {error}{stack.rstrip()}") from error
