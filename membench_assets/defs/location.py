"""Assembles a project's assets and checks. A new check is one file and one line here."""

from collections.abc import Sequence

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.defs import on_cluster
from membench_assets.defs.checks import audit_checks, drift_checks
from membench_assets.defs.cluster import celery_executor
from membench_assets.defs.factory import artifact_assets
from membench_assets.defs.locks import lock_specs
from membench_assets.defs.mount import ALONE, Mount
from membench_assets.engine.artifact import Artifact


def asset_definitions(graph: Graph, due: Sequence[Artifact], launch: object, mount: Mount = ALONE) -> dg.Definitions:
    """The assets and their checks: all that a run needs. `launch` is the resource that its steps share."""
    return dg.Definitions(
        assets=[*artifact_assets(graph, due, mount), *lock_specs(graph, mount)],
        asset_checks=[audit_checks(graph, mount), *drift_checks(graph, mount)],
        resources={mount.resource: launch},
        executor=None if mount.prefix else _executor(),  # a code location has only one, which is its owner's
    )


def _executor() -> dg.ExecutorDefinition:
    """On one machine, a process for each step would cost seconds of imports, and load each local model again."""
    return celery_executor() if on_cluster() else dg.in_process_executor
