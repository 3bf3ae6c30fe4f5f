"""The settings of a run, as Dagster's launchpad and `--config-json` take them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import dagster as dg
from pydantic import Field

from membench_assets.engine.steps import Launch
from membench_assets.llm import resume


class LaunchSettings(dg.ConfigurableResource[Launch]):
    """Caps on what a run may spend, and whether it asks again, past the cache."""

    max_calls: int | None = Field(default=None, ge=0, description="The most new model calls that the run may make.")
    max_cost: float | None = Field(default=None, ge=0, description="The most that they may cost, in US dollars.")
    overwrite: bool = Field(default=False, description="Ask every model again, past the cache.")
    heldout: bool = Field(default=False, description="Show the text of errors on held-out questions. That is a look.")

    def create_resource(self, context: dg.InitResourceContext) -> Launch:
        resume()
        launch = Launch(self.overwrite, self.max_calls, self.max_cost, reveal=self.heldout)
        if context.run and context.instance:
            launch.id = context.run.root_run_id or context.run.run_id  # so a re-execution finishes an overwrite
            launch.allowance = _allowance(context.run, context.instance)
        return launch

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Launch]:
        with closing(self.create_resource(context)) as launch:
            yield launch


def _allowance(run: dg.DagsterRun, instance: dg.DagsterInstance) -> str:
    """Each launch by a person has its own. A backfill's runs share one, and so do a run and its automatic retries."""
    if not run.parent_run_id:
        return run.tags.get("dagster/backfill", run.run_id)
    retried = instance.get_run_by_id(run.parent_run_id)
    if retried and "dagster/retry_number" in run.tags:
        return _allowance(retried, instance)
    return run.run_id
