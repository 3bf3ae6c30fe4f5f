"""The regrade: its work, its job and its nightly schedule."""

from dataclasses import dataclass

import dagster as dg
from dagster._core.instance.ref import InstanceRef

from membench_assets.defs.runner import materialize
from membench_assets.errors import MembenchError
from membench_assets.assets.drift import Drift, recheck_judges
from membench_assets.assets.graph import Graph
from membench_assets.workflows.regrading import RegradeSettings, capped, due_grades, regrade_settings, skipped_grades
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch
from membench_assets.workflows.problems import problems
from membench_assets.llm import ModelClient, Cap
from membench_assets.workflows.loading import load_graph
from membench_assets.stages.drift import Recheck


@dataclass(frozen=True)
class RegradeResult:
    rechecks: list[Recheck]
    summary: str
    warnings: list[str]  # of drift
    undone: list[str]


def run_regrade(graph: Graph, launch: Launch, instance: InstanceRef | None = None) -> RegradeResult:
    settings, states = regrade_settings(graph.project), States()
    grades = due_grades(graph, states)
    # The sample goes first, so that a backlog cannot hide a drift. It leaves half of the cap for that backlog.
    parts = 2 if any(artifact.asks_again for artifact in grades) else 1
    cap = Cap(launch.id, launch.max_calls and launch.max_calls // parts, launch.max_cost and launch.max_cost / parts)
    with ModelClient(graph.workspace, cap=cap) as calls:
        rechecks = recheck_judges(graph, states, settings.sample, calls)
    tables = [artifact for artifact in graph.artifacts if artifact.ACCEPTS_OUTDATED_PARENTS and not artifact.ON_DEMAND and set(grades) & artifact.ancestors]
    artifacts = [*grades, *tables, *(artifact for artifact in graph.artifacts if isinstance(artifact, Drift))]
    if artifacts:
        materialize(graph, artifacts, launch, instance)

    made = calls.spent.calls + sum(outcome.usage.calls for outcome in launch.outcomes.values())
    summary = f"Judges rechecked: {len(rechecks)}. Steps to regrade: {len(grades):,}. Model calls: {made:,}."
    if skipped := skipped_grades(graph, states, grades):
        summary += f" Skipped, since their answers are outdated: {len(skipped):,}. `membench run` makes those."
    warnings = [warning for row in rechecks if (warning := row.warning(settings.tolerance))]
    return RegradeResult(rechecks, summary, warnings, problems(artifacts, launch))


@dg.op(required_resource_keys={"launch"})
def regrade_and_recheck(context: dg.OpExecutionContext) -> None:
    given: Launch = context.resources.launch
    try:
        graph = load_graph()
        launch = capped(graph.project, given.max_calls, given.max_cost)
        launch.id = given.id
        regraded = run_regrade(graph, launch, context.instance.get_ref())
    except MembenchError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
    context.log.info(regraded.summary)
    for warning in regraded.warnings:
        context.log.warning(warning)
    if regraded.undone:
        raise dg.Failure("\n".join(regraded.undone), allow_retries=False)


@dg.job(
    executor_def=dg.in_process_executor,
    description="Grades what a changed judge left outdated, and checks each judge for drift. Calls no reader.",
)
def regrade() -> None:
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
