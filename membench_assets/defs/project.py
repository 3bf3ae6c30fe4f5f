"""Assembles all of a project's definitions. A new job, schedule or sensor is one file and one line here."""

import dagster as dg

from membench_assets.defs.evolve import evolve_job, evolve_sensor
from membench_assets.defs.following import follow_project, known_due
from membench_assets.defs.jobs import lock_job, plan_job, refresh_job
from membench_assets.defs.location import asset_definitions
from membench_assets.defs.mount import Mount
from membench_assets.defs.regrade import regrade_job, regrade_schedules
from membench_assets.defs.resources import LaunchSettings
from membench_assets.workflows.loading import load_graph

Definitions = dg.Definitions  # for the packages that may not import Dagster


def project_definitions(mount: Mount) -> dg.Definitions:
    graph = load_graph(mount.root, tolerant=True)
    due, regrade, evolve = known_due(graph), regrade_job(mount), evolve_job(mount)
    automation = dg.Definitions(
        jobs=[plan_job(mount), refresh_job(mount), lock_job(mount), regrade, evolve],
        schedules=regrade_schedules(graph, regrade, mount),
        sensors=[evolve_sensor(evolve, mount), follow_project(graph, due, mount)],
    )
    return dg.Definitions.merge(asset_definitions(graph, due, LaunchSettings(), mount), automation)
