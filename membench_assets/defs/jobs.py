"""Jobs for people who work from Dagster's UI. Each reads the config anew when it runs."""

import dagster as dg

from membench_assets.defs.locks import report_locks
from membench_assets.defs.mount import Mount
from membench_assets.defs.runner import runner_of
from membench_assets.defs.steps import errors_as_failures, job_of
from membench_assets.errors import raise_if_any
from membench_assets.llm.retirements import retirement_warnings
from membench_assets.workflows import plan as planning
from membench_assets.workflows.locking import lock_systems
from membench_assets.workflows.refresh import refresh


class LockSettings(dg.Config):
    systems: list[str] = []  # noqa: RUF012  (pydantic copies it)
    force: bool = False


def refresh_job(mount: Mount) -> dg.JobDefinition:
    @dg.op(name=mount.name("bring_up_to_date"), required_resource_keys={mount.resource})
    def bring_up_to_date(context: dg.OpExecutionContext) -> None:
        with errors_as_failures():
            graph, runner = mount.load(context.instance), runner_of(context, mount)
            raise_if_any(refresh(graph, runner, mount.launch(context), log=context.log.info))

    description = "Materializes exactly the outdated partitions, as `membench run` does."
    return job_of(bring_up_to_date, mount.name("refresh"), description)


def plan_job(mount: Mount) -> dg.JobDefinition:
    @dg.op(name=mount.name("show_the_plan"), required_resource_keys={mount.resource}, out=dg.Out(dg.Nothing))
    def show_the_plan(context: dg.OpExecutionContext) -> None:
        with errors_as_failures():
            graph = mount.load(context.instance)
            steps = planning.plan(graph, overwrite=mount.launch(context).overwrite)
            for line in (planning.plan_summary(steps), *planning.held_out_hints(graph)):
                context.log.info(line)
            for line in retirement_warnings(graph.project.file.data):
                context.log.warning(line)
            planning.check_steps(steps)
        total = planning.total_of(steps)
        context.add_output_metadata(
            {
                "plan": dg.MetadataValue.md(planning.plan_text(steps, "md")),
                "steps": len(steps),
                "calls": total.calls,
                "cached": total.cached,
                "cost_usd": "unknown" if total.cost is None else float(total.cost),
                "estimated_price": total.estimated_price,
            }
        )

    description = "Lists what `refresh` would do, with its calls and cost. It calls no model."
    return job_of(show_the_plan, mount.name("plan"), description)


def lock_job(mount: Mount) -> dg.JobDefinition:
    @dg.op(name=mount.name("lock_for_a_round"))
    def lock_for_a_round(context: dg.OpExecutionContext, config: LockSettings) -> None:
        with errors_as_failures():
            locks = lock_systems(mount.load(context.instance), config.systems, force=config.force)
            report_locks(mount.load(context.instance), context.instance, mount)
        for lock, new in locks:
            state = "is locked" if new else "stands, as nothing has changed"
            context.log.info(f"{lock.system}: round {lock.round} {state}.")
        context.log.info(f"Launch `{mount.name('refresh')}` to run the round.")

    description = "Starts a held-out round for the systems named in the launchpad, or else for all."
    return job_of(lock_for_a_round, mount.name("lock"), description)
