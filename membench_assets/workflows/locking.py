"""Starts held-out rounds."""

from collections.abc import Sequence

from membench_assets.assets.configurations import from_config, from_lock
from membench_assets.assets.gather import gather_entry
from membench_assets.assets.graph import Graph, SystemArtifacts
from membench_assets.config import check_name
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.hygiene.ledger import Ledger, Locked
from membench_assets.hygiene.locks import Lock, write_lock
from membench_assets.registry import check_known


def lock_systems(graph: Graph, names: Sequence[str] = ()) -> list[tuple[Lock, bool]]:
    """Lock these systems, or else all. Each lock comes with whether it is new: an unchanged system keeps its round."""
    project, states = graph.project, States()
    if not project.is_split:
        raise MembenchError("Nothing is held out, so there is nothing to lock for. Set `tuning` on a benchmark.")
    if not project.systems:
        raise MembenchError("The config has no system to lock.")
    check_known("system", project.systems, *names)
    standing = {name: _standing_lock(graph, name) for name in names or project.systems}
    # Every system is checked before any is locked, since a round cannot be taken back.
    for name in (name for name, lock in standing.items() if lock is None):
        _check_earlier_rounds(graph, name)
        for artifact in (artifact for system in _tuning_systems(graph, name) for artifact in system.artifacts):
            if why := states[artifact].outdated:
                raise MembenchError(
                    f"A lock keeps the tuning results that it rests on, and {artifact} is outdated ({why}). "
                    "Bring it up to date first, with `membench run` or the `refresh` job."
                )
    return [(lock, False) if lock else (_lock(graph, states, name), True) for name, lock in standing.items()]


def _check_earlier_rounds(graph: Graph, name: str) -> None:
    """Raise if the name clashes with a locked system's, or if the results hold a round that `splits/` lacks."""
    workspace = graph.workspace
    with graph.project.file.at("systems", name):
        check_name(name, (lock.system for lock in graph.locks if lock.system != name))
    rounds: list[Locked | Lock] = [*Ledger(workspace).events(Locked), *graph.locks]
    known = {(one.system, f"round-{one.round}") for one in rounds}
    for folder in sorted(workspace.results.glob("*/heldout/*/round-*/")):
        if folder.parts[-2:] not in known:
            raise MembenchError(
                f"{workspace.shown(folder)} holds a round that splits/ has no record of, so its looks would go "
                "uncounted. Restore splits/ from git, or start a new project."
            )


def _standing_lock(graph: Graph, name: str) -> Lock | None:
    """The system's latest lock, if locking again would freeze the same."""
    latest = next((lock for lock in reversed(graph.locks) if lock.system == name), None)
    if latest is None or latest.problem(Ledger(graph.workspace)):
        return None
    locked = from_lock(graph.project, latest)
    return latest if locked and locked.recipe() == from_config(graph.project, name).recipe() else None


def _tuning_systems(graph: Graph, name: str) -> list[SystemArtifacts]:
    return [
        system
        for system in graph.systems
        if (system.name, system.questions.split, system.imported) == (name, "tuning", False)
    ]


def _lock(graph: Graph, states: States, name: str) -> Lock:
    systems = _tuning_systems(graph, name)
    entries = {
        system.questions.benchmark: gather_entry(system, states, system.questions.read().gold) for system in systems
    }
    searches = [one for one in graph.searches[name] if one.output.exists()]  # also one that was broken off
    artifacts = [artifact for system in systems for artifact in system.artifacts] + searches
    return write_lock(
        graph.workspace,
        name,
        from_config(graph.project, name).frozen(graph.workspace),
        tuple(dict.fromkeys(artifact.name for artifact in artifacts)),
        {benchmark: entry for benchmark, entry in entries.items() if entry},
    )
