"""Each lock as an asset. It is never executed: it is reported as materialized when it is made, and when it changes."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import dagster as dg
import msgspec

from membench_assets.assets.graph import Graph
from membench_assets.assets.rounds import rounds_of
from membench_assets.defs.layout import group_of
from membench_assets.defs.mount import ALONE, Mount
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.locks import Lock
from membench_assets.hygiene.looks import count_looks
from membench_assets.store.files import fingerprint

_SHOWN = "membench/shown"  # a hash of a materialization's metadata


def lock_specs(graph: Graph, mount: Mount = ALONE) -> Iterator[dg.AssetSpec]:
    """A lock's parents are the tuning assets behind it that still exist."""
    for lock, metadata in _described(graph):
        behind = [artifact for artifact in graph.artifacts if artifact.name in lock.rests_on]
        further = {ancestor.key for artifact in behind for ancestor in artifact.ancestors}
        yield dg.AssetSpec(
            mount.key(_key(lock)),
            deps=[mount.key(key) for key in sorted({artifact.key for artifact in behind} - further)],
            description="The frozen settings, prompts and code versions that this round runs with.",
            group_name=mount.name(group_of(_key(lock))),
            metadata=metadata,
            kinds={"json"},
        )


def report_locks(graph: Graph, instance: dg.DagsterInstance, mount: Mount = ALONE) -> None:
    """Enter each lock that the history lacks, or shows otherwise than it is now."""
    for lock, metadata in () if graph.ledger.damage else _described(graph):
        key, shown = mount.key(_key(lock)), fingerprint(metadata)[:16]
        event = instance.get_latest_materialization_event(key)
        last = event.asset_materialization if event else None
        if not last or (last.tags or {}).get(_SHOWN) != shown:
            tags = {"dagster/data_version": lock.hash, _SHOWN: shown}
            instance.report_runless_asset_event(dg.AssetMaterialization(key, metadata=metadata, tags=tags))


def _key(lock: Lock) -> tuple[str, str, str]:
    return "locks", lock.system, lock.name


def _described(graph: Graph) -> Iterator[tuple[Lock, dict[str, Any]]]:
    rounds, states = rounds_of(graph), States()
    ledger = cache(partial(Ledger, graph.workspace))  # not the graph's, as a run may have added to it
    looks = {name: _looks(graph, ledger, name) for name in sorted({one.system.questions.benchmark for one in rounds})}
    for lock in graph.locks:
        own = [one for one in rounds if one.lock is lock]
        reasons = {why for one in own if (why := one.closed_by(states.made))}
        metadata = {
            "round": lock.round,
            "made": lock.made,
            "closed": bool(reasons),
            **({"closed_by": "; ".join(sorted(reasons))} if reasons else {}),
            **{f"looks at {name}": count for name, count in looks.items() if name in lock.frozen.benchmarks},
            "settings": lock.frozen.settings,
            "readers": {name: reader.settings for name, reader in lock.frozen.readers.items()},
            "benchmarks": msgspec.to_builtins(lock.frozen.benchmarks),
            **({"forced": list(lock.forced)} if lock.forced else {}),
            "path": graph.workspace.shown(lock.path(graph.workspace)),
        }
        yield lock, metadata


def _looks(graph: Graph, ledger: Callable[[], Ledger], benchmark: str) -> int | str:
    try:
        return count_looks(ledger(), benchmark, graph.datasets[benchmark].identity())
    except MembenchError as error:
        return f"unknown: {error}"
