"""The settings of a run, as Dagster's launchpad and `--config-json` take them."""

import dagster as dg

from membench_assets.engine.steps import Launch
from membench_assets.llm import resume


class LaunchSettings(dg.ConfigurableResource[Launch]):
    """Caps on what a run may spend, and whether it asks again, past the cache."""

    max_calls: int | None = None
    max_cost: float | None = None
    overwrite: bool = False

    def create_resource(self, context: dg.InitResourceContext) -> Launch:
        resume()
        # A retry goes on under its first run's caps.
        run_id = context.run.root_run_id or context.run.run_id if context.run else None
        launch = Launch(self.overwrite, self.max_calls, self.max_cost)
        launch.id = run_id or launch.id
        return launch
