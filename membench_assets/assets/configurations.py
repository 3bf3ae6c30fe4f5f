"""A system with its readers: as the config has them now, or as a lock froze them."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from membench_assets.assets.project import Project
from membench_assets.config import Settings, Workspace
from membench_assets.differences import differences
from membench_assets.errors import MembenchError
from membench_assets.hygiene.events import Scored
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.locks import Lock, LockedBenchmark, LockedConfiguration, LockedReader
from membench_assets.stages import answer, ingest, recall
from membench_assets.stages.readers import Reader, ReaderSettings
from membench_assets.systems import context, create_system
from membench_assets.systems.base import System
from membench_assets.systems.code.format_1 import as_meant
from membench_assets.systems.code.late_imports import changed_pieces

S = TypeVar("S", System, ReaderSettings)


@dataclass(frozen=True)
class Configuration:
    system: System
    readers: Mapping[str, Reader]
    benchmarks: Mapping[str, LockedBenchmark]

    def frozen(self, workspace: Workspace) -> LockedConfiguration:
        readers = {name: LockedReader(_resolved(one.settings), one.templates) for name, one in self.readers.items()}
        code, imported = _code(self.system, workspace), self.system.late_imports(workspace).now()
        return LockedConfiguration(_resolved(self.system), code, readers, dict(self.benchmarks), imported)

    def recipe(self) -> dict[str, Any]:
        """The settings and prompts that can change its answers."""
        readers = {name: [reader.settings.recipe(), reader.templates] for name, reader in self.readers.items()}
        return {
            "system": self.system.recipe(),
            "readers": readers,
            "benchmarks": self.benchmarks,
            "repeats": self.repeats,
        }

    @property
    def repeats(self) -> tuple[int, dict[str, int]]:
        """Of the system, and of each reader."""
        return self.system.repeats, {name: reader.settings.repeats for name, reader in self.readers.items()}


def from_config(project: Project, name: str) -> Configuration:
    system = project.systems[name]
    benchmarks = {
        benchmark: LockedBenchmark(project.benchmarks[benchmark].overflow, project.specs[benchmark].max_tokens)
        for benchmark in project.narrowed(system.benchmarks)
    }
    readers = {}
    for reader in () if system.returns == "answer" else project.readers.values():
        templates = {benchmark: text for benchmark, text in reader.templates.items() if benchmark in benchmarks}
        if templates and (reader.settings.systems is None or name in reader.settings.systems):
            readers[reader.name] = Reader(reader.name, reader.settings, templates)
    return Configuration(system, readers, benchmarks)


def code_change(workspace: Workspace, lock: Lock, ledger: Ledger) -> str | None:
    """How the code now differs from what was locked, which closes the round. None if it does not."""
    frozen = lock.frozen
    try:
        for reader in frozen.readers.values():
            ReaderSettings.model_validate(reader.settings)
        code = _code(system := create_system(lock.system, frozen.settings), workspace)
    except ValidationError:
        return "its settings are no longer valid"
    except MembenchError as error:
        return f"its code cannot be loaded ({str(error).replace(str(workspace.root), 'the project').rstrip('.')})"
    later = [one.imported for one in ledger.events(Scored) if one.lock == lock.hash]
    changed = changed_pieces(ChainMap(frozen.imported, *later), workspace.root, system.environment(workspace))
    locked = {"stages": frozen.code["stages"], **as_meant(frozen.code["system"], workspace)}
    change = differences(locked, {"stages": code["stages"], **code["system"], **changed})
    return f"its code has changed ({change})" if change else None


def from_lock(project: Project, lock: Lock) -> Configuration:
    """The configuration of a lock whose code has not changed."""
    frozen = lock.frozen
    system = create_system(lock.system, frozen.settings)
    readers = {name: ReaderSettings.model_validate(reader.settings) for name, reader in frozen.readers.items()}
    live_readers = {name: reader.settings for name, reader in project.readers.items()}
    return Configuration(
        _as_operated(system, project.systems.get(lock.system)),
        {
            name: Reader(name, _as_operated(settings, live_readers.get(name)), frozen.readers[name].prompts)
            for name, settings in readers.items()
        },
        frozen.benchmarks,
    )


def _as_operated(locked: S, live: S | None) -> S:
    """The locked settings with the config's concurrency, keys and time-outs, if both name the same service."""
    if live is None or type(live) is not type(locked):
        return locked
    if live.recipe() == locked.recipe():
        return live.model_copy(update={"repeats": locked.repeats})
    if any(getattr(live, name, None) != getattr(locked, name, None) for name in ("base_url", "endpoint")):
        return locked
    same_model = isinstance(live, ReaderSettings) and live.model == getattr(locked, "model", None)
    operated = locked.OPERATIONAL - {"repeats"} | ({"price"} if same_model else set())
    return locked.model_copy(update={name: getattr(live, name) for name in operated})


def _resolved(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", by_alias=True)


def _code(system: System, workspace: Workspace) -> dict[str, Any]:
    stages = {"ingest": ingest.VERSION, "recall": recall.VERSION, "context": context.VERSION, "answer": answer.VERSION}
    return {"system": system.code(workspace), "stages": stages}
