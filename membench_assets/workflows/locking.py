"""Starts held-out rounds."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from membench_assets.assets.configurations import code_change, from_config, from_lock
from membench_assets.assets.datasets import Questions
from membench_assets.assets.entries import gather_entry
from membench_assets.assets.graph import Graph, SystemArtifacts
from membench_assets.assets.recalls import Recalls
from membench_assets.assets.rounds import rounds_of
from membench_assets.config import check_name
from membench_assets.engine.planning import open_planning
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.hygiene.audit_records import stored_results
from membench_assets.hygiene.events import Locked
from membench_assets.hygiene.locks import Lock, LockedData, write_lock
from membench_assets.registry import check_known
from membench_assets.store.git import commit_of
from membench_assets.store.provenance import Provenance


def lock_systems(graph: Graph, names: Sequence[str] = (), *, force: bool = False) -> list[tuple[Lock, bool]]:
    """Lock these systems, or else all. Each lock comes with whether it is new: an unchanged system keeps its round.

    `force` locks a system whose tuning results are missing or failed, and the lock says so.
    """
    project, states = graph.project, States()
    if not project.is_split:
        raise MembenchError("Nothing is held out, so there is nothing to lock for. Set `tuning` on a benchmark.")
    if not project.systems:
        raise MembenchError("The config has no system to lock.")
    check_known("system", project.systems, *names)
    names = list(dict.fromkeys(names or project.systems))
    data = _held_out_data(graph, states, names)
    standing = {name: _standing_lock(graph, name, data) for name in names}
    # Every system is checked before any is locked, since a round cannot be taken back.
    for name in (name for name, lock in standing.items() if lock is None):
        _check_earlier_rounds(graph, name)
        if not force and (fault := next(_tuning_faults(graph, states, name), None)):
            raise MembenchError(
                f"A lock keeps the tuning results that it rests on, and {fault}. Bring it up to date first, with "
                "`membench run` or the `refresh` job. Or lock with --force, which the lock and the audit record."
            )
    return [(lock, False) if lock else (_lock(graph, states, name, data), True) for name, lock in standing.items()]


def _held_out_data(graph: Graph, states: States, names: Sequence[str]) -> dict[str, LockedData]:
    project = graph.project
    wanted = {benchmark for name in names for benchmark in project.narrowed(project.systems[name].benchmarks)}
    splits = [Questions(graph.datasets[one], "heldout") for one in sorted(wanted) if "heldout" in project.splits(one)]
    with open_planning(graph.workspace, states) as planning:
        return {one.benchmark: LockedData(one.version_in(planning), one.shaping_settings()) for one in splits}


def _check_earlier_rounds(graph: Graph, name: str) -> None:
    """Raise if the name clashes with a locked system's, or if the results hold a round that `splits/` lacks."""
    workspace = graph.workspace
    with graph.project.file.at("systems", name):
        check_name(name, (lock.system for lock in graph.locks if lock.system != name))
    rounds: list[Locked | Lock] = [*graph.ledger.rounds().values(), *graph.locks]
    known = {(one.system, f"round-{one.round}") for one in rounds}
    for path in stored_results(workspace.results, graph.ledger):
        if path.parts[1] == "heldout" and path.parts[2:4] not in known:
            raise MembenchError(
                f"{workspace.shown(workspace.results.joinpath(*path.parts[:4]))} holds a round that splits/ has no "
                "record of, so its looks would go uncounted. Restore splits/ from git, or start a new project."
            )


def _standing_lock(graph: Graph, name: str, data: Mapping[str, LockedData]) -> Lock | None:
    """The system's latest lock, if locking again would freeze the same."""
    latest = next((lock for lock in reversed(graph.locks) if lock.system == name), None)
    if latest is None or latest.problem(graph.ledger) or code_change(graph.workspace, latest, graph.ledger):
        return None
    if from_lock(graph.project, latest).recipe() != from_config(graph.project, name).recipe():
        return None
    rounds = (one for one in rounds_of(graph) if one.lock is latest)
    return latest if all(one.data in (None, data[one.system.questions.benchmark].hash) for one in rounds) else None


def _tuning_systems(graph: Graph, name: str) -> list[SystemArtifacts]:
    return [
        system
        for system in graph.systems
        if (system.name, system.questions.split, system.imported) == (name, "tuning", False)
    ]


def _tuning_faults(graph: Graph, states: States, name: str) -> Iterator[str]:
    for system in _tuning_systems(graph, name):
        memories = (one.memories for one in system.artifacts if isinstance(one, Recalls))
        for artifact in filter(None, (*memories, *system.artifacts)):
            if not (manifest := states.made(artifact)):
                yield f"{artifact} is outdated ({states[artifact].outdated})"
            elif manifest.retry or (manifest.rows == sum(manifest.gaps.values()) > 0):
                gaps = ", ".join(f"{count:,} {status}" for status, count in manifest.gaps.items())
                yield f"{artifact} has {gaps} of its {manifest.rows:,} rows"


def _lock(graph: Graph, states: States, name: str, data: Mapping[str, LockedData]) -> Lock:
    workspace, configuration, systems = graph.workspace, from_config(graph.project, name), _tuning_systems(graph, name)
    entries = {
        system.questions.benchmark: gather_entry(system, states, system.questions.read().gold)
        for system in systems
        if states[system.questions].usable
    }
    searches = [one for one in graph.searches[name] if one.output.exists()]  # also one that was broken off
    artifacts = [artifact for system in systems for artifact in system.artifacts] + searches
    own_data = {benchmark: one for benchmark, one in data.items() if benchmark in configuration.benchmarks}
    return write_lock(
        workspace,
        name,
        replace(configuration.frozen(workspace), data=own_data),
        tuple(dict.fromkeys(artifact.name for artifact in artifacts)),
        {benchmark: entry for benchmark, entry in entries.items() if entry},
        forced=list(_tuning_faults(graph, states, name)),
        provenance=Provenance(*commit_of(workspace), configuration.system.libraries(workspace)),
    )


def is_in_no_commit(graph: Graph, lock: Lock) -> bool:
    """Whether it locks code of the user's that git may not have. A lock holds only that code's hash."""
    is_committed = lock.provenance and lock.provenance.clean
    return not is_committed and bool(graph.project.systems[lock.system].source_files(graph.workspace))
