"""The regrade's job and its nightly schedule."""

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs.runner import runner_of
from membench_assets.defs.steps import errors_as_failures
from membench_assets.engine.steps import Launch
from membench_assets.workflows.loading import load_graph
from membench_assets.workflows.regrading import RegradeSettings, capped, run_regrade


@dg.op(required_resource_keys={"launch"})
def regrade_and_recheck(context: dg.OpExecutionContext) -> None:
    given: Launch = context.resources.launch
    with errors_as_failures():
        graph = load_graph()
        launch = capped(graph.project, given.max_calls, given.max_cost)
        launch.id = given.id
        regraded = run_regrade(graph, runner_of(context), launch)
    context.log.info(regraded.summary)
    for warning in regraded.warnings:
        context.log.warning(warning)
    if regraded.undone:
        raise dg.Failure("\n".join(regraded.undone), allow_retries=False)


@dg.job(executor_def=dg.in_process_executor)
def regrade() -> None:
    """Grades what a changed judge left outdated, and checks each judge for drift. Calls no reader."""
    regrade_and_recheck()


def regrade_schedules(graph: Graph) -> list[dg.ScheduleDefinition]:
    """A tick only starts the job, which reads the config and picks its work when it runs."""
    settings = graph.project.section("regrade", RegradeSettings)
    if settings is None:
        return []
    try:
        schedule = dg.ScheduleDefinition(
            name="nightly_regrade",
            job=regrade,
            cron_schedule=settings.cron,
            execution_timezone=settings.timezone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise graph.project.file.error(("regrade", "cron"), f"`{settings.cron}` is not a cron schedule") from None
    return [schedule]
