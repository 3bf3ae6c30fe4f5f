"""The memories asset on a cluster: its cases are ingested by many steps, and one more writes its files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from membench_assets.assets.memories import Memories
from membench_assets.defs.layout import Asset
from membench_assets.defs.steps import step
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch, noting_errors
from membench_assets.progress import detailed_by, listening

MAX_SHARES = 32  # each step loads the system's models again


def spread_by_case(asset: Asset, parents: Sequence[dg.AssetKey], spec: Mapping[str, Any]) -> dg.AssetsDefinition:
    name, artifacts = asset.key.to_python_identifier(), asset.artifacts
    [check] = spec["check_specs"]
    outputs = ("result", check.get_python_identifier())
    inputs = {f"parent_{number}": parent for number, parent in enumerate(parents)}

    @dg.op(
        name=f"{name}__divide",
        ins={parent: dg.In(dg.Nothing) for parent in inputs},
        out=dg.DynamicOut(list[str]),
        required_resource_keys={"launch"},
    )
    def divide(context: dg.OpExecutionContext) -> Iterator[dg.DynamicOutput[list[str]]]:
        artifact, states = artifacts.get(context.partition_key), States()
        # In any other state there is nothing to share out, and the last step says why.
        if (
            isinstance(artifact, Memories)
            and states[artifact].due
            and all(states[one].usable for one in artifact.parents)
        ):
            ids = [case.id for case in artifact.unsaved()]
            for share in range(min(len(ids), MAX_SHARES)):
                yield dg.DynamicOutput(ids[share::MAX_SHARES], mapping_key=str(share))

    @dg.op(name=f"{name}__ingest", required_resource_keys={"launch"})
    def ingest(context: dg.OpExecutionContext, case_ids: list[str]) -> int:
        artifact, launch = artifacts[context.partition_key], context.resources.launch
        assert isinstance(artifact, Memories)
        assert isinstance(launch, Launch)
        share = set(case_ids)
        cases = [case for case in artifact.on_split.questions.read().cases if case.id in share]
        building = artifact.keeper.building(artifact, reveal=launch.reveal)
        with noting_errors(artifact, launch), building, launch.calls_for(artifact) as calls:
            with listening(context.log.info), detailed_by(calls.progress):
                artifact.ingest(cases, calls)  # a case that fails is tried once more, and reported, by the last step
            return calls.spent.calls
        raise dg.Failure(launch.errors[artifact], allow_retries=False)

    @dg.op(name=f"{name}__finish", out={one: dg.Out(dg.Nothing) for one in outputs}, required_resource_keys={"launch"})
    def finish(context: dg.OpExecutionContext, calls: list[int]) -> Iterator[dg.Output[None] | dg.AssetCheckResult]:
        yield from step(context, asset, sum(calls))

    @dg.graph_asset(ins={parent: dg.AssetIn(key, dagster_type=dg.Nothing) for parent, key in inputs.items()}, **spec)
    def memories(**parents: Any) -> Any:
        return dict(zip(outputs, finish(divide(**parents).map(ingest).collect()), strict=True))

    return memories
