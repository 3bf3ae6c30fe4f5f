"""Builds due artifacts inside one op: that of a job such as `refresh`, or that of a command's own run."""

from collections.abc import Sequence
from functools import partial

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs import connect
from membench_assets.defs.cluster import on_cluster
from membench_assets.defs.cluster_runs import QUIET, run_on_workers
from membench_assets.defs.locks import report_locks
from membench_assets.defs.recorder import Recorder
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.queue import INTERRUPTED, Queue
from membench_assets.engine.steps import Launch
from membench_assets.llm import resume
from membench_assets.progress import listening
from membench_assets.workflows.refresh import Runner, left_undone, steps_then_tables


def runner_of(context: dg.OpExecutionContext) -> Runner:
    """Builds in this op, so that its run can be terminated and re-executed like any other."""
    return partial(run_on_workers, instance=context.instance) if on_cluster() else partial(_build, context)


def materialize(graph: Graph, artifacts: Sequence[Artifact], launch: Launch, instance: dg.DagsterInstance) -> None:
    """Build `artifacts` in a new run. What became of each is in `launch`."""
    if on_cluster():
        return run_on_workers(graph, artifacts, launch, instance)
    raised: list[BaseException] = []

    @dg.op
    def build(context: dg.OpExecutionContext) -> None:
        try:
            _build(context, graph, artifacts, launch)
        except BaseException as error:
            raised.append(error)
            if isinstance(error, Exception):
                raise
        if undone := [INTERRUPTED] if raised else left_undone(artifacts, launch):
            raise dg.Failure("\n".join(undone), allow_retries=False)

    # The code location has no job of this name, so the UI does not offer to re-execute what it could not.
    @dg.job
    def command_line() -> None:
        build()

    try:
        command_line.execute_in_process(QUIET, instance, raise_on_error=False, tags={"membench/launch": launch.id})
        if raised:
            raise raised[0]
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None


def _build(context: dg.OpExecutionContext, graph: Graph, artifacts: Sequence[Artifact], launch: Launch) -> None:
    recorder = Recorder(context, graph, launch)
    resume()
    try:
        report_locks(graph, context.instance)
        with listening(context.log.info):
            for part in steps_then_tables(graph, artifacts):
                Queue(part, launch, connect).run(recorder.record)
        report_locks(graph, context.instance)
    finally:
        resume()
