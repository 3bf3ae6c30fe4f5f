"""The code location: the project in `MEMBENCH_PROJECT`, or else in the current folder."""

import dagster as dg

from membench_assets.defs.evolve import evolve, evolve_queue
from membench_assets.defs.following import follow_project, known_due
from membench_assets.defs.jobs import lock, plan, refresh
from membench_assets.defs.location import asset_definitions
from membench_assets.defs.regrade import regrade, regrade_schedules
from membench_assets.defs.resources import LaunchSettings
from membench_assets.workflows.loading import load_graph


def _definitions() -> dg.Definitions:
    graph = load_graph(tolerant=True)
    due = known_due(graph)
    automation = dg.Definitions(
        jobs=[plan, refresh, lock, regrade, evolve],
        schedules=regrade_schedules(graph),
        sensors=[evolve_queue, follow_project(graph, due)],
    )
    return dg.Definitions.merge(asset_definitions(graph, due, LaunchSettings()), automation)


defs = _definitions()
