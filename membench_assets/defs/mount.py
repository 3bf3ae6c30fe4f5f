"""Where a project stands in a code location: alone, or under a prefix beside a user's own definitions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.engine.steps import Launch
from membench_assets.store.upstream import note_upstream, upstream_versions
from membench_assets.workflows.loading import load_graph


@dataclass(frozen=True)
class Mount:
    root: Path | None = None  # or else the project in `MEMBENCH_PROJECT` or the current folder
    prefix: tuple[str, ...] = ()

    def key(self, key: Sequence[str]) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, *key])

    def name(self, name: str) -> str:
        """Of a job, op, group, sensor, schedule or resource, none of which may be another project's."""
        return re.sub(r"\W", "_", "_".join([*self.prefix, name]))

    @property
    def resource(self) -> str:
        return self.name("launch")

    def launch(self, context: dg.OpExecutionContext) -> Launch:
        launch: Launch = getattr(context.resources, self.resource)
        return launch

    def load(self, instance: dg.DagsterInstance, *, tolerant: bool = False) -> Graph:
        """The project as it is now, and with the present versions of the assets that it depends on."""
        graph = load_graph(self.root, tolerant=tolerant)
        seen = upstream_versions(graph.workspace, graph.upstream)
        if new := {key: version for key in seen if (version := _version(instance, key)) and version != seen[key]}:
            note_upstream(graph.workspace, new)
            return load_graph(self.root, tolerant=tolerant)
        return graph


ALONE = Mount()


def _version(instance: dg.DagsterInstance, key: str) -> str | None:
    """The data version that its maker gave it, or else its latest build.

    Dagster's own version stays the same over builds with the same code, though they may read other files.
    """
    asset = dg.AssetKey(key.split("/"))
    records = [*instance.fetch_materializations(asset, 1).records, *instance.fetch_observations(asset, 1).records]
    versions = {}
    for record in records:
        event = record.asset_materialization or record.asset_observation
        assert event
        tags = event.tags or {}
        given = record.asset_observation or tags.get("dagster/data_version_is_user_provided") == "true"
        if given and not event.partition and "dagster/data_version" in tags:
            versions[record.storage_id] = tags["dagster/data_version"]
        elif record.asset_materialization:
            versions[record.storage_id] = f"built at {record.timestamp:.6f}"
    return versions[max(versions)] if versions else None
