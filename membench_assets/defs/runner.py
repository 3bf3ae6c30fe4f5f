"""Launches due artifacts as ordinary Dagster runs."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs.cluster import check_shared_storage, note_outcomes, on_cluster
from membench_assets.defs.location import asset_definitions
from membench_assets.defs.steps import build
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.queue import run_in_batches, table_batches
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch
from membench_assets.llm import resume
from membench_assets.workflows.loading import load_graph
from membench_assets.workflows.refresh import Runner

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}  # the UI has the whole log


def worker_job(
    root: str, overwrite: bool, max_calls: int | None, max_cost: float | None, launch_id: str
) -> dg.JobDefinition:
    """The job that a Celery worker runs, built from the project on the shared folder."""
    definitions = _definitions(load_graph(Path(root)), Launch(overwrite, max_calls, max_cost, launch_id))
    job = dg.define_asset_job("on_workers")
    return dg.Definitions.merge(definitions, dg.Definitions(jobs=[job])).resolve_job_def(job.name)


def _definitions(graph: Graph, launch: Launch) -> dg.Definitions:
    return asset_definitions(graph, (), dg.ResourceDefinition.hardcoded_resource(launch))


def runner_of(context: dg.OpExecutionContext) -> Runner:
    """Builds in the instance that this op runs in."""
    return partial(materialize, instance=context.instance)


def materialize(graph: Graph, artifacts: Sequence[Artifact], launch: Launch, instance: dg.DagsterInstance) -> None:
    """Build `artifacts`. What became of each is in `launch`."""
    job = None if on_cluster() else _definitions(graph, launch).resolve_implicit_global_asset_job_def()

    def run(batch: Sequence[Artifact]) -> None:
        keys = {dg.AssetKey(artifact.key) for artifact in batch}
        partition = next((artifact.benchmark for artifact in batch if artifact.benchmark), None)
        tags = {"membench/launch": launch.id}
        result: dg.ExecuteInProcessResult | dg.JobExecutionResult
        if job:
            subset = job.get_subset(asset_selection=keys)
            result = subset.execute_in_process(_QUIET, instance, partition, raise_on_error=False, tags=tags)
        else:
            check_shared_storage(instance)
            settings: Any = (str(graph.workspace.root), launch.overwrite, launch.max_calls, launch.max_cost, launch.id)
            portable = dg.build_reconstructable_job(__name__, worker_job.__name__, settings, None, str(Path.cwd()))
            tags |= {"dagster/partition": partition} if partition else {}
            result = dg.execute_job(portable, instance, _QUIET, tags, asset_selection=list(keys))
            note_outcomes(result, batch, launch)
        _note_failures(result.get_step_failure_events(), batch, launch)

    resume()
    try:
        steps = [artifact for artifact in artifacts if not artifact.ACCEPTS_OUTDATED_PARENTS]
        run_in_batches(steps, launch, run, build if job else None)
        if tables := {artifact for artifact in artifacts if artifact.ACCEPTS_OUTDATED_PARENTS}:
            # A look at one benchmark also counts on another that has the same questions.
            tables.update(artifact for artifact in graph.due(States()) if artifact.ACCEPTS_OUTDATED_PARENTS)
            for batch in table_batches([artifact for artifact in graph.artifacts if artifact in tables]):
                run(batch)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    finally:
        resume()


def _note_failures(failures: Sequence[dg.DagsterEvent], batch: Sequence[Artifact], launch: Launch) -> None:
    by_step = {dg.AssetKey(artifact.key).to_python_identifier(): artifact for artifact in batch}
    for event in failures:
        error = event.step_failure_data.error
        if error and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
            raise KeyboardInterrupt
        artifact = by_step.get((event.step_key or "").partition(".")[0], batch[0])
        told = event.step_failure_data.user_failure_data
        crash = (error.cause or error).to_string() if error else "it failed"
        launch.errors.setdefault(artifact, (told and told.description) or crash)
