"""Assembles a project's definitions. A new check, job or schedule is one file and one line here."""

from collections.abc import Sequence

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs import on_cluster
from membench_assets.defs.checks import audit_checks, drift_checks
from membench_assets.defs.cluster import celery_executor
from membench_assets.defs.factory import artifact_assets
from membench_assets.defs.locks import lock_specs
from membench_assets.engine.artifact import Artifact


def asset_definitions(graph: Graph, due: Sequence[Artifact], launch: object) -> dg.Definitions:
    """The assets and their checks: all that a run needs. `launch` is the resource that its steps share."""
    return dg.Definitions(
        assets=[*artifact_assets(graph, due), *lock_specs(graph)],
        asset_checks=[audit_checks(graph), *drift_checks(graph)],
        resources={"launch": launch},
        # On one machine, a process for each step would cost seconds of imports, and load each local model again.
        executor=celery_executor() if on_cluster() else dg.in_process_executor,
    )
