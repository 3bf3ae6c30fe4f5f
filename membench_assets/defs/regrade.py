"""The regrade's job and its nightly schedule."""

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs.runner import runner_of
from membench_assets.defs.steps import errors_as_failures
from membench_assets.engine.steps import Launch
from membench_assets.llm.spending import dollars
from membench_assets.workflows.loading import load_graph
from membench_assets.workflows.regrading import RegradeSettings, capped, run_regrade


@dg.op(required_resource_keys={"launch"})
def regrade_and_recheck(context: dg.OpExecutionContext) -> None:
    given: Launch = context.resources.launch
    with errors_as_failures():
        graph = load_graph()
        launch = capped(graph.project, given.max_calls, given.max_cost)
        launch.id, launch.allowance, launch.reveal = given.id, given.allowance, given.reveal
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
    written = graph.project.section("regrade", RegradeSettings)
    settings = written or RegradeSettings()
    switch = "It is on, as the config has `regrade:`" if written else "It is off until you turn it on here"
    try:
        schedule = dg.ScheduleDefinition(
            name="nightly_regrade",
            job=regrade,
            cron_schedule=settings.cron,
            execution_timezone=settings.timezone,
            default_status=dg.DefaultScheduleStatus.RUNNING if written else dg.DefaultScheduleStatus.STOPPED,
            description=f"{switch}. Each night it regrades, and checks each judge for drift, "
            f"for at most {dollars(settings.max_cost)}. It runs only while Dagster's daemon does.",
        )
    except dg.DagsterInvalidDefinitionError:
        raise graph.project.file.error(("regrade", "cron"), f"`{settings.cron}` is not a cron schedule") from None
    return [schedule]
