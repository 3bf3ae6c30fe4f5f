"""Builds due artifacts inside one op: that of a job such as `refresh`, or that of a command's own run."""

from collections.abc import Sequence

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs import connect, on_cluster
from membench_assets.defs.cluster_runs import QUIET, run_on_workers
from membench_assets.defs.history_faults import plain_storage_errors, stopping_at_faults
from membench_assets.defs.instance import open_instance
from membench_assets.defs.locks import report_locks
from membench_assets.defs.mount import ALONE, Mount
from membench_assets.defs.recorder import Recorder
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.queue import INTERRUPTED
from membench_assets.engine.steps import Launch
from membench_assets.progress import listening
from membench_assets.workflows.building import Building
from membench_assets.workflows.refresh import Runner, left_undone


def runner_of(context: dg.OpExecutionContext, mount: Mount = ALONE) -> Runner:
    """Builds in this op, so that its run can be terminated and re-executed like any other."""

    def run(graph: Graph, artifacts: Sequence[Artifact], launch: Launch) -> None:
        if on_cluster():
            run_on_workers(graph, artifacts, launch, context.instance)
        else:
            with Building(graph, artifacts, launch, connect) as building:
                _finish(context, building, mount)

    return run


def run_command(building: Building) -> None:
    """Finish a command's building as a new run in the project's instance."""
    workspace = building.graph.workspace
    with plain_storage_errors(workspace), open_instance(workspace) as instance:
        try:
            if on_cluster():
                run_on_workers(building.graph, building.artifacts, building.launch, instance)
            else:
                with stopping_at_faults(workspace, instance, building.launch.stop):
                    _run_in_process(building, instance)
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None


def _run_in_process(building: Building, instance: dg.DagsterInstance) -> None:
    raised: list[BaseException] = []

    @dg.op
    def build(context: dg.OpExecutionContext) -> None:
        try:
            _finish(context, building, ALONE)
        except BaseException as error:
            raised.append(error)
            if isinstance(error, Exception):
                raise
        if undone := [INTERRUPTED] if raised else left_undone(building.artifacts, building.launch):
            raise dg.Failure("\n".join(undone), allow_retries=False)

    # The code location has no job of this name, so the UI does not offer to re-execute what it could not.
    @dg.job
    def command_line() -> None:
        build()

    command_line.execute_in_process(QUIET, instance, raise_on_error=False, tags={"membench/launch": building.launch.id})
    if raised:
        raise raised[0]


def _finish(context: dg.OpExecutionContext, building: Building, mount: Mount) -> None:
    report_locks(building.graph, context.instance, mount)
    with listening(context.log.info):
        building.finish(Recorder(context, building.graph, building.launch, mount).record)
    report_locks(building.graph, context.instance, mount)
