"""Jobs for people who work from Dagster's UI. Each reads the config anew when it runs."""

import dagster as dg

from membench_assets.defs.runner import runner_of
from membench_assets.defs.steps import errors_as_failures
from membench_assets.workflows import refresh as workflow
from membench_assets.workflows.loading import load_graph
from membench_assets.workflows.locking import lock_systems


class LockSettings(dg.Config):
    systems: list[str] = []  # noqa: RUF012  (pydantic copies it)
    force: bool = False


@dg.op(required_resource_keys={"launch"})
def bring_up_to_date(context: dg.OpExecutionContext) -> None:
    if found := workflow.refresh(load_graph(), runner_of(context), context.resources.launch, log=context.log.info):
        raise dg.Failure("\n".join(found), allow_retries=False)


@dg.op
def lock_for_a_round(context: dg.OpExecutionContext, config: LockSettings) -> None:
    with errors_as_failures():
        locks = lock_systems(load_graph(), config.systems, force=config.force)
    for lock, new in locks:
        context.log.info(
            f"{lock.system}: round {lock.round} {'is locked' if new else 'stands, as nothing has changed'}."
        )
    context.log.info("Launch `refresh` to run the round, and reload the definitions to see its assets.")


@dg.job(executor_def=dg.in_process_executor)
def refresh() -> None:
    """Materializes exactly the outdated partitions, as `membench run` does."""
    bring_up_to_date()


@dg.job(executor_def=dg.in_process_executor)
def lock() -> None:
    """Starts a held-out round for the systems named in the launchpad, or else for all."""
    lock_for_a_round()
