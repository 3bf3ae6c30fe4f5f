"""Launches due cells as ordinary Dagster runs."""

import threading
from collections.abc import Sequence

import dagster as dg
from dagster._core.instance.ref import InstanceRef

from membench_assets.assets.instance import open_instance, project_instance
from membench_assets.assets.location import asset_definitions
from membench_assets.graph.cells import Cell
from membench_assets.graph.graph import Graph
from membench_assets.graph.queue import run_in_batches, table_batches
from membench_assets.graph.state import States
from membench_assets.graph.steps import Launch
from membench_assets.llm import interrupt, resume

INTERRUPTED = "The run was interrupted."

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}  # the UI has the whole log


def materialize(graph: Graph, cells: Sequence[Cell], launch: Launch, instance: InstanceRef | None = None) -> None:
    """Build `cells`. What became of each is in `launch`."""
    definitions = asset_definitions(graph, (), dg.ResourceDefinition.hardcoded_resource(launch))
    job = definitions.resolve_implicit_global_asset_job_def()
    subsetting = threading.Lock()

    def stop() -> None:
        launch.stopped = launch.stopped or INTERRUPTED
        interrupt()

    def run(batch: Sequence[Cell]) -> list[Cell]:
        if launch.stopped and (launch.stopped == INTERRUPTED or not batch[0].TOLERANT):
            return list(batch)
        with subsetting:
            subset = job.get_subset(asset_selection={dg.AssetKey(cell.key) for cell in batch})
        result = subset.execute_in_process(
            _QUIET,
            opened,
            partition_key=next((cell.benchmark for cell in batch if cell.benchmark), None),
            raise_on_error=False,
            tags={"membench/launch": launch.id},
        )
        by_step = {dg.AssetKey(cell.key).to_python_identifier(): cell for cell in batch}
        for event in result.get_step_failure_events():
            error = event.step_failure_data.error
            if error and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
                raise KeyboardInterrupt
            cell = by_step.get(event.step_key or "", batch[0])
            launch.errors.setdefault(cell, (error.cause or error).to_string() if error else "it failed")
        return [cell for cell in batch if cell not in launch.outcomes]

    resume()
    with open_instance(instance or project_instance(graph.workspace)) as opened:
        try:
            run_in_batches([cell for cell in cells if not cell.TOLERANT], run, stop)
            if tables := {cell for cell in cells if cell.TOLERANT}:
                # A look at one benchmark also counts on another that has the same questions.
                tables.update(cell for cell in graph.due(States()) if cell.TOLERANT)
                for batch in table_batches([cell for cell in graph.cells if cell in tables]):
                    run(batch)
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
        finally:
            resume()
