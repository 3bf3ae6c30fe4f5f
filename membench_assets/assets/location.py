"""Assembles a project's definitions. A new check, job or schedule is one file and one line here."""

from collections.abc import Sequence

import dagster as dg

from membench_assets.assets.checks import audit_checks
from membench_assets.assets.cluster import celery_executor, on_cluster
from membench_assets.assets.drift import drift_checks
from membench_assets.assets.factory import cell_assets, lock_specs
from membench_assets.graph.cells import Cell
from membench_assets.graph.graph import Graph


def asset_definitions(graph: Graph, due: Sequence[Cell], launch: object) -> dg.Definitions:
    """The assets and their checks: all that a run needs. `launch` is the resource that its steps share."""
    return dg.Definitions(
        assets=[*cell_assets(graph, due), *lock_specs(graph)],
        asset_checks=[audit_checks(graph), *drift_checks(graph)],
        resources={"launch": launch},
        # On one machine, a process for each step would cost seconds of imports, and load each local model again.
        executor=celery_executor() if on_cluster() else dg.in_process_executor,
    )
