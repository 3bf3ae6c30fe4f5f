"""The keys of a system, a loader or a scorer that membench starts as a process of its own."""

import shutil
from pathlib import Path
from typing import Annotated, Any

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, BeforeValidator, PositiveFloat

from membench_assets.config import Settings, Workspace
from membench_assets.errors import MembenchError
from membench_assets.llm.settings import Price
from membench_assets.progress import prints_are_withheld
from membench_assets.sandbox import has_processes
from membench_assets.systems.base import System, price_of
from membench_assets.systems.code.environment import Environment, environment_of
from membench_assets.systems.code.packages import all_package_states
from membench_assets.systems.code.requirements import built
from membench_assets.systems.gateway.settings import GatewaySettings


def _requirement(written: str) -> str:
    try:
        needed = Requirement(written.strip())
    except InvalidRequirement:
        raise ValueError(f"expected a package such as `numpy<2`, one to an entry, not {written!r}") from None
    if needed.url and ":" in needed.url.partition("//")[2].partition("/")[0].rpartition("@")[0]:
        raise ValueError("a requirement is stored with the results, so its address cannot hold a password")
    return str(needed)


Requirements = Annotated[
    tuple[Annotated[str, AfterValidator(_requirement)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value or ()),  # a comma may be part of one
    AfterValidator(lambda requires: tuple(sorted(requires))),
]


class ProcessSettings(Settings):
    # The interpreter need not have membench.
    python: str | None = None  #: an interpreter from 3.9, or its virtual environment; by default membench's
    requires: Requirements = ()  #: packages, such as `["numpy<2"]`, for an environment that uv builds
    # Importing and constructing get at least 120 seconds.
    timeout: PositiveFloat | None = None  #: seconds for each call, not counting waits for models

    def environment(self, workspace: Workspace) -> Environment:
        base = environment_of(_interpreter(self.python, workspace)) if self.python else Environment.here()
        return built(self.requires, base, workspace) if self.requires else base

    def environment_code(self, workspace: Workspace) -> dict[str, Any]:
        """What identifies an environment that is not membench's own."""
        code: dict[str, Any] = {}
        if self.python or self.requires:
            environment = self.environment(workspace)
            code["python"] = environment.version
            if self.requires:
                code["resolved"] = all_package_states(environment)
        return code

    def runs_here(self, *, wanted: bool, needs_process: bool) -> bool:
        """A debugger would show held-out questions. And a worker needs POSIX, so on Windows there is none."""
        if not has_processes() and needs_process:
            raise MembenchError("`python`, `requires`, `gateway` and `timeout` need Linux or macOS. Use WSL.")
        return not has_processes() or (wanted and not prints_are_withheld())


class InOwnProcess(ProcessSettings, System):
    COSTLY_RECALL = True
    LIBRARIES = ()  # only those that it has or imports
    OPERATIONAL = System.OPERATIONAL | {"timeout"}

    gateway: GatewaySettings | None = None  #: serves its OpenAI client from membench's models

    def code(self, workspace: Workspace) -> dict[str, Any]:
        return super().code(workspace) | self.environment_code(workspace)

    def price(self) -> Price | None:
        if self.gateway is None:
            return super().price()
        return price_of(self.gateway.model, self.gateway.embedder)

    def predictable(self, workspace: Workspace) -> bool:
        """Only running it would show how often it uses the gateway."""
        return self.gateway is None


def _interpreter(written: str, workspace: Workspace) -> Path:
    """A path, a virtual environment's folder or a command. Links stay: a virtual environment's `python` is one."""
    path = workspace.path(written)
    for found in (path, path / "bin/python", path / "Scripts/python.exe"):
        if found.is_file():
            return found
    if command := Path(written).name == written and shutil.which(written):
        return Path(command)
    raise MembenchError(f"python: there is no interpreter at {path}. Give its path, such as .venv/bin/python.")
