"""Groups the graph's artifacts into assets. Partitions are benchmarks; every other axis is in the key."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.batching import grouped
from membench_assets.defs.mount import ALONE, Mount
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.spec import Key
from membench_assets.store.files import fingerprint


@dataclass(frozen=True)
class Asset:
    artifacts: Mapping[str | None, Artifact]  # by each benchmark that it applies to
    mount: Mount = ALONE

    @property
    def first(self) -> Artifact:
        return next(iter(self.artifacts.values()))

    @property
    def key(self) -> dg.AssetKey:
        return self.mount.key(self.first.key)

    @property
    def partitioned(self) -> bool:
        return None not in self.artifacts

    def artifact_in(self, context: dg.OpExecutionContext) -> Artifact | None:
        """The one on the run's benchmark, if the asset applies to that."""
        return self.artifacts.get(context.partition_key if self.partitioned else None)

    @cached_property
    def code_version(self) -> str:
        return fingerprint([[benchmark, artifact.code_version] for benchmark, artifact in self.artifacts.items()])[:16]

    @cached_property
    def parents(self) -> list[Key]:
        key = self.first.key
        parents = {parent.key for artifact in self.artifacts.values() for parent in _nearest_parents(artifact)}
        # The first held-out asset of a round depends on its lock.
        if key[0] == "heldout" and len(key) > 3 and not any(parent[:3] == key[:3] for parent in parents):
            parents.add(("locks", *key[1:3]))
        return sorted(parents)

    @property
    def upstream(self) -> list[dg.AssetKey]:
        """Its parents among the user's own assets."""
        keys = {key for artifact in self.artifacts.values() for key in artifact.upstream}
        return [dg.AssetKey(key.split("/")) for key in sorted(keys)]


def assets_of(graph: Graph, mount: Mount = ALONE) -> dict[Key, Asset]:
    by_key = grouped(graph.artifacts, lambda artifact: artifact.key)
    return {key: Asset({artifact.benchmark: artifact for artifact in group}, mount) for key, group in by_key.items()}


def group_of(key: Key) -> str:
    """Zoomed out, Dagster shows only the last part of a key, so each system is a group."""
    if key[-1] in ("haystacks", "datasets", "questions"):
        return "data"
    if len(key) == 1:
        return "tables"
    return re.sub(r"\W", "_", "_".join(key[: min(3 if key[0] == "heldout" else 2, len(key) - 1)]))


def _nearest_parents(artifact: Artifact) -> list[Artifact]:
    """Edges that a longer path implies are left out, so that the lineage can be read."""
    further = frozenset[Artifact]().union(*(parent.ancestors for parent in artifact.parents))
    return [parent for parent in artifact.parents if parent not in further]
