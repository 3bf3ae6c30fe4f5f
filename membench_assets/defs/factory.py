"""Turns the graph's artifacts into Dagster assets. Partitions are benchmarks; every other axis is in the key."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.assets.memories import Memories
from membench_assets.assets.rounds import rounds_of
from membench_assets.batching import grouped
from membench_assets.config import slug
from membench_assets.defs.cluster import on_cluster
from membench_assets.defs.spread import spread_by_case
from membench_assets.defs.steps import step
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.spec import Key
from membench_assets.engine.state import States
from membench_assets.store.files import fingerprint


def artifact_assets(graph: Graph, due: Sequence[Artifact]) -> Iterator[dg.AssetsDefinition]:
    partitions = dg.StaticPartitionsDefinition(list(graph.project.benchmarks))
    outdated = _outdated_tags(due)
    for key, group in grouped(graph.artifacts, lambda artifact: artifact.key).items():
        artifacts = {artifact.benchmark: artifact for artifact in group}
        deps = {parent.key for artifact in group for parent in _nearest_parents(artifact)}
        # The first held-out asset of a round depends on its lock.
        if key[0] == "heldout" and len(key) > 3 and not any(dep[:3] == key[:3] for dep in deps):
            deps.add(("locks", *key[1:3]))
        yield _asset(key, artifacts, sorted(deps), None if None in artifacts else partitions, outdated[key])


def lock_specs(graph: Graph) -> Iterator[dg.AssetSpec]:
    """Each lock as an asset that is never executed. Its parents are the tuning assets behind it that still exist."""
    rounds, states = rounds_of(graph), States()
    for lock in graph.locks:
        behind = [artifact for artifact in graph.artifacts if artifact.name in lock.rests_on]
        further = {ancestor.key for artifact in behind for ancestor in artifact.ancestors}
        reasons = {why for one in rounds if one.lock is lock and (why := one.closed_by(states.made))}
        closed = {"closed": bool(reasons)} | ({"closed_by": "; ".join(sorted(reasons))} if reasons else {})
        yield dg.AssetSpec(
            ["locks", lock.system, lock.name],
            deps=[dg.AssetKey(key) for key in sorted({artifact.key for artifact in behind} - further)],
            description="The frozen settings, prompts and code versions that this round runs with.",
            group_name=_group(("locks", lock.system, lock.name)),
            metadata={"path": graph.workspace.shown(lock.path(graph.workspace)), "made": lock.made, **closed},
            kinds={"json"},
        )


def _asset(
    key: Key,
    artifacts: Mapping[str | None, Artifact],
    deps: Sequence[Key],
    partitions: dg.StaticPartitionsDefinition | None,
    tags: Mapping[str, str],
) -> dg.AssetsDefinition:
    first = next(iter(artifacts.values()))
    versions = [[benchmark, artifact.code_version] for benchmark, artifact in artifacts.items()]
    spec: dict[str, Any] = {
        "key": dg.AssetKey(key),
        "partitions_def": partitions,
        "code_version": fingerprint(versions)[:16],
        "description": inspect.getdoc(type(first)),
        "group_name": _group(key),
        "tags": tags,
    }
    parents = [dg.AssetKey(dep) for dep in deps]
    if isinstance(first, Memories) and on_cluster():
        return spread_by_case(artifacts, parents, spec)

    def materialize(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        metadata, version = step(artifacts.get(context.partition_key if partitions else None), context.resources.launch)
        context.log.info(metadata["work"])
        return dg.MaterializeResult(metadata=metadata, data_version=version)

    asset: dg.AssetsDefinition = dg.asset(deps=parents, required_resource_keys={"launch"}, **spec)(materialize)
    return asset


def _nearest_parents(artifact: Artifact) -> list[Artifact]:
    """Edges that a longer path implies are left out, so that the lineage can be read."""
    further = frozenset[Artifact]().union(*(parent.ancestors for parent in artifact.parents))
    return [parent for parent in artifact.parents if parent not in further]


def _outdated_tags(due: Sequence[Artifact]) -> defaultdict[Key, dict[str, str]]:
    tags: defaultdict[Key, dict[str, str]] = defaultdict(dict)
    benchmarks = {artifact.benchmark for artifact in due if artifact.benchmark}
    for artifact in due:
        for benchmark in [artifact.benchmark] if artifact.benchmark else sorted(benchmarks):
            tags[artifact.key][f"outdated/{slug(benchmark)}"] = ""
    return tags


def _group(key: Key) -> str:
    """Zoomed out, Dagster shows only the last part of a key, so each system is a group."""
    if key[-1] in ("haystacks", "datasets", "questions"):
        return "data"
    if len(key) == 1:
        return "tables"
    return re.sub(r"\W", "_", "_".join(key[: min(3 if key[0] == "heldout" else 2, len(key) - 1)]))
