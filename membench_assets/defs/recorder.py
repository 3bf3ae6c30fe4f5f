"""Enters in Dagster's history the steps that one op builds, as their own steps would."""

import hashlib
from typing import Any

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs.checks import checks_after, completeness
from membench_assets.defs.history_faults import plain_storage_errors
from membench_assets.defs.layout import Asset, assets_of
from membench_assets.defs.metadata import materialization_metadata
from membench_assets.defs.mount import Mount
from membench_assets.defs.steps import failure_of
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.steps import Launch, noting_errors

_DATA_VERSION = "dagster/data_version"


class Recorder:
    def __init__(self, context: dg.OpExecutionContext, graph: Graph, launch: Launch, mount: Mount) -> None:
        self._context = context
        self._graph = graph
        self._launch = launch
        self._assets = assets_of(graph, mount)
        self._mount = mount

    def record(self, artifact: Artifact) -> None:
        """Call once the artifact's step has ended."""
        asset, checks = self._assets[artifact.key], []
        with noting_errors(artifact, self._launch), plain_storage_errors(self._graph.workspace):
            outcome = None if failure_of(artifact, self._launch) else self._launch.outcomes[artifact]
            if outcome and outcome.manifest:
                metadata = materialization_metadata(artifact, outcome, outcome.manifest)
                tags = {_DATA_VERSION: outcome.manifest.version, **self._provenance(asset, artifact.benchmark)}
                self._context.log_event(dg.AssetMaterialization(asset.key, None, metadata, artifact.benchmark, tags))
                checks = checks_after(self._graph, artifact, self._mount)
        if failure := failure_of(artifact, self._launch):
            self._context.log.error(failure)
        for check in (*completeness(asset, self._launch), *checks):
            assert check.check_name
            told: Any = {"severity": check.severity, "description": check.description, "metadata": check.metadata}
            evaluation = dg.AssetCheckEvaluation(asset.key, check.check_name, check.passed, **told)
            self._context.log_event(evaluation)  # type: ignore[arg-type]  # it takes these too

    def _provenance(self, asset: Asset, benchmark: str | None) -> dict[str, str]:
        """The tags from which Dagster tells that a partition is out of sync, as it writes them for an asset's step."""
        tags = {"dagster/code_version": asset.code_version, "dagster/data_version_is_user_provided": "true"}
        parents = {self._mount.key(key): key in self._assets and self._assets[key].partitioned for key in asset.parents}
        for parent, partitioned in (parents | dict.fromkeys(asset.upstream, False)).items():
            name, records = parent.to_user_string(), self._latest(parent, benchmark, partitioned=partitioned)
            made = (one.asset_materialization for one in records)
            version = "".join((one.tags or {}).get(_DATA_VERSION, "") for one in made if one)
            if version and partitioned:
                version = hashlib.sha256(version.encode()).hexdigest()
            tags[f"dagster/input_data_version/{name}"] = version or "INITIAL"
            tags[f"dagster/input_event_pointer/{name}"] = str(max((one.storage_id for one in records), default="NULL"))
        return tags

    def _latest(self, key: dg.AssetKey, benchmark: str | None, *, partitioned: bool) -> list[dg.EventLogRecord]:
        """The last materialization of each partition of `key` that an asset on this benchmark depends on."""
        partitions: list[list[str] | None] = [None]
        if partitioned:
            partitions = [[name] for name in ([benchmark] if benchmark else sorted(self._graph.project.benchmarks))]
        filters = (dg.AssetRecordsFilter(key, asset_partitions=one) for one in partitions)
        return [record for one in filters for record in self._context.instance.fetch_materializations(one, 1).records]
