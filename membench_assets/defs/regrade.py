"""The regrade's job and its nightly schedule."""

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs.mount import Mount
from membench_assets.defs.runner import runner_of
from membench_assets.defs.steps import errors_as_failures, job_of
from membench_assets.llm.spending import dollars
from membench_assets.workflows.regrading import RegradeSettings, capped, run_regrade


def regrade_job(mount: Mount) -> dg.JobDefinition:
    @dg.op(name=mount.name("regrade_and_recheck"), required_resource_keys={mount.resource})
    def regrade_and_recheck(context: dg.OpExecutionContext) -> None:
        given = mount.launch(context)
        with errors_as_failures():
            graph = mount.load(context.instance)
            launch = capped(graph.project, given.max_calls, given.max_cost)
            launch.id, launch.allowance, launch.reveal = given.id, given.allowance, given.reveal
            regraded = run_regrade(graph, runner_of(context, mount), launch)
        context.log.info(regraded.summary)
        for warning in regraded.warnings:
            context.log.warning(warning)
        if regraded.undone:
            raise dg.Failure("\n".join(regraded.undone), allow_retries=False)

    description = "Grades what a changed judge left outdated, and checks each judge for drift. Calls no reader."
    return job_of(regrade_and_recheck, mount.name("regrade"), description)


def regrade_schedules(graph: Graph, regrade: dg.JobDefinition, mount: Mount) -> list[dg.ScheduleDefinition]:
    """A tick only starts the job, which reads the config and picks its work when it runs."""
    written = graph.project.section("regrade", RegradeSettings)
    settings = written or RegradeSettings()
    switch = "It is on, as the config has `regrade:`" if written else "It is off until you turn it on here"
    try:
        schedule = dg.ScheduleDefinition(
            name=mount.name("nightly_regrade"),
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
