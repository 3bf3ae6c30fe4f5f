"""Turns the graph's assets into Dagster's."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.assets.memories import Memories
from membench_assets.config import slug
from membench_assets.defs import on_cluster
from membench_assets.defs.checks import completeness_specs
from membench_assets.defs.layout import Asset, assets_of, group_of
from membench_assets.defs.metadata import definition_metadata, description_of
from membench_assets.defs.mount import Mount
from membench_assets.defs.spread import spread_by_case
from membench_assets.defs.steps import errors_as_failures, step
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.spec import Key


def artifact_assets(graph: Graph, due: Sequence[Artifact], mount: Mount) -> Iterator[dg.AssetsDefinition]:
    partitions = dg.StaticPartitionsDefinition(list(graph.project.benchmarks))
    outdated = outdated_tags(due)
    for key, asset in assets_of(graph, mount).items():
        yield _asset(graph, asset, partitions if asset.partitioned else None, outdated[key])


def outdated_tags(due: Sequence[Artifact]) -> defaultdict[Key, dict[str, str]]:
    tags: defaultdict[Key, dict[str, str]] = defaultdict(dict)
    benchmarks = {artifact.benchmark for artifact in due if artifact.benchmark}
    for artifact in due:
        for benchmark in [artifact.benchmark] if artifact.benchmark else sorted(benchmarks):
            tags[artifact.key][f"outdated/{slug(benchmark)}"] = ""
    return tags


def _asset(
    graph: Graph, asset: Asset, partitions: dg.StaticPartitionsDefinition | None, tags: Mapping[str, str]
) -> dg.AssetsDefinition:
    spec: dict[str, Any] = {
        "key": asset.key,
        "partitions_def": partitions,
        "code_version": asset.code_version,
        "description": description_of(asset, graph),
        "metadata": definition_metadata(asset),
        "group_name": asset.mount.name(group_of(asset.first.key)),
        "tags": tags,
        "check_specs": completeness_specs(asset),
    }
    mount, parents = asset.mount, list(map(asset.mount.key, asset.parents))
    if isinstance(asset.first, Memories) and on_cluster():
        return spread_by_case(asset, [*parents, *asset.upstream], spec)

    def materialize(context: dg.AssetExecutionContext) -> Iterator[dg.Output[None] | dg.AssetCheckResult]:
        present, own = graph, asset
        if graph.upstream and not on_cluster():  # this very run may have built it anew, which changes recipes
            with errors_as_failures():
                present = mount.load(context.instance, tolerant=True)
            # What has left the graph belongs to a round that the new build has closed, which its step finds.
            own = assets_of(present, mount).get(asset.first.key, asset)
        if not on_cluster():
            mount.launch(context.op_execution_context).selected = _selected(context, present, own)
        yield from step(context.op_execution_context, own)

    upstream = [dg.AssetDep(key, partition_mapping=dg.AllPartitionMapping()) for key in asset.upstream]
    spec |= {"deps": [*parents, *upstream], "required_resource_keys": {mount.resource}, "dagster_type": dg.Nothing}
    made: dg.AssetsDefinition = dg.asset(**spec)(materialize)
    return made


def _selected(context: dg.AssetExecutionContext, graph: Graph, asset: Asset) -> list[Artifact]:
    """This step's children in this run. A re-execution may have only some of the steps of its job."""
    own = asset.artifact_in(context.op_execution_context)
    steps = context.run.step_keys_to_execute or context.job_def.graph.node_names()
    children = (artifact for artifact in graph.artifacts if own in artifact.parents)
    return [child for child in children if asset.mount.key(child.key).to_python_identifier() in steps]
