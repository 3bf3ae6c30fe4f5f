"""Launches due artifacts as Dagster runs, one benchmark at a time, whose steps Celery workers take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs.cluster import check_shared_storage
from membench_assets.defs.location import asset_definitions
from membench_assets.defs.locks import report_locks
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.steps import Launch, StepOutcome
from membench_assets.progress import say
from membench_assets.store.manifest import read_manifest
from membench_assets.types import Usage
from membench_assets.workflows.building import steps_then_tables
from membench_assets.workflows.loading import load_graph

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}  # the UI has the whole log

_SHARED = ("overwrite", "max_calls", "max_cost", "id", "reveal", "allowance")  # of a launch, with its workers


def worker_job(root: str, settings: dict[str, Any]) -> dg.JobDefinition:
    """The job that a Celery worker runs, built from the project on the shared folder."""
    launch = dg.ResourceDefinition.hardcoded_resource(Launch(**settings))
    definitions, job = asset_definitions(load_graph(Path(root)), (), launch), dg.define_asset_job("on_workers")
    return dg.Definitions.merge(definitions, dg.Definitions(jobs=[job])).resolve_job_def(job.name)


def run_on_workers(graph: Graph, artifacts: Sequence[Artifact], launch: Launch, instance: dg.DagsterInstance) -> None:
    """Build `artifacts`. What became of each is in `launch`, and whatever is below a failure is skipped."""
    check_shared_storage(instance)
    arguments: Any = (str(graph.workspace.root), {name: getattr(launch, name) for name in _SHARED})
    job = dg.build_reconstructable_job(__name__, worker_job.__name__, arguments, None, str(Path.cwd()))
    for left in steps_then_tables(graph, artifacts):
        while batch := _one_benchmark(left):
            partition = next((artifact.benchmark for artifact in batch if artifact.benchmark), None)
            tags = {"membench/launch": launch.id} | ({"dagster/partition": partition} if partition else {})
            keys = [dg.AssetKey(artifact.key) for artifact in batch]
            _note(dg.execute_job(job, instance, QUIET, tags, asset_selection=keys), batch, launch)
            failed = {artifact for artifact in batch if artifact not in launch.outcomes}
            left = [artifact for artifact in left if artifact not in batch and not failed & artifact.ancestors]
    report_locks(graph, instance)


def _one_benchmark(left: Sequence[Artifact]) -> list[Artifact]:
    """The first artifact's benchmark and what has none, less what waits for an artifact of another."""
    others = {artifact for artifact in left if artifact.benchmark not in (left[0].benchmark, None)}
    return [artifact for artifact in left if artifact not in others and not others & artifact.ancestors]


def _note(result: dg.JobExecutionResult, batch: Sequence[Artifact], launch: Launch) -> None:
    """The steps ran in other processes, so what they did is read from Dagster's events."""
    by_step = {dg.AssetKey(artifact.key).to_python_identifier(): artifact for artifact in batch}
    for event in result.get_step_failure_events():
        error = event.step_failure_data.error
        if error and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
            raise KeyboardInterrupt
        told = event.step_failure_data.user_failure_data
        crash = (error.cause or error).to_string() if error else "it failed"
        artifact = by_step.get((event.step_key or "").partition(".")[0], batch[0])
        launch.errors.setdefault(artifact, (told and told.description) or crash)
    for event in result.get_asset_materialization_events():
        artifact = by_step[event.materialization.asset_key.to_python_identifier()]
        shown = {name: str(value.value) for name, value in event.materialization.metadata.items()}
        usage = Usage(artifact.name, int(shown["calls_made"]), int(shown["calls_reused"]))
        why = None if shown["work"].startswith("none") else shown["work"]
        launch.outcomes[artifact] = StepOutcome(read_manifest(artifact.output), why, usage)
        say(launch.outcomes[artifact].summary(artifact))
    if result.success:  # what is left belongs to a round that has closed meanwhile
        launch.outcomes |= {artifact: StepOutcome(None) for artifact in batch if artifact not in launch.outcomes}
