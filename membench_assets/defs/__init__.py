"""The only package that imports Dagster. That takes seconds, so this module does it only for work."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from membench_assets.assets.graph import Graph
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.steps import Launch


def materialize(graph: Graph, artifacts: Sequence[Artifact], launch: Launch) -> None:
    """Build, as a run in the project's Dagster instance."""
    from membench_assets.defs import instance, runner

    with instance.open_instance(graph.workspace) as opened:
        runner.materialize(graph, artifacts, launch, opened)


def connect(path: Path) -> AbstractContextManager[Any]:
    from dagster_duckdb import DuckDBResource

    return DuckDBResource(database=str(path)).get_connection()
