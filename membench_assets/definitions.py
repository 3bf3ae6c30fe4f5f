"""The code location: the project in `MEMBENCH_PROJECT`, or else in the current folder."""

import dagster as dg

from membench_assets.defs.evolve import evolve, evolve_queue
from membench_assets.defs.jobs import lock, refresh
from membench_assets.defs.location import asset_definitions
from membench_assets.defs.regrade import regrade, regrade_schedules
from membench_assets.defs.resources import LaunchSettings
from membench_assets.engine.state import States
from membench_assets.workflows.loading import load_graph


def _definitions() -> dg.Definitions:
    graph = load_graph()
    assets = asset_definitions(graph, graph.due(States()), LaunchSettings())
    return dg.Definitions.merge(
        assets,
        dg.Definitions(
            jobs=[refresh, lock, regrade, evolve], schedules=regrade_schedules(graph), sensors=[evolve_queue]
        ),
    )


defs = _definitions()
