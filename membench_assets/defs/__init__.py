"""The only package that imports Dagster. That takes seconds, so this module does it only for work."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from membench_assets.assets.graph import Graph
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.steps import Launch
from membench_assets.workflows.building import Building

BROKER = "MEMBENCH_BROKER_URL"


def materialize(
    graph: Graph, artifacts: Sequence[Artifact], launch: Launch, after_an_edit: Callable[[], None] | None = None
) -> None:
    """Build, as a run in the project's Dagster instance. What became of each artifact is in `launch`.

    If only recalls are to be made again, that is done and `after_an_edit` is called before Dagster is started.
    """
    with Building(graph, artifacts, launch, connect) as building:
        try:
            if not on_cluster() and after_an_edit and building.only_recalls_again():
                building.head_start(to_the_end=True)
                after_an_edit()
            elif not on_cluster():
                building.head_start()  # so that Dagster is imported while the first calls are under way
        finally:
            from membench_assets.defs.runner import run_command

            run_command(building)


def on_cluster() -> bool:
    return bool(os.environ.get(BROKER))


def connect(path: Path) -> AbstractContextManager[Any]:
    from dagster_duckdb import DuckDBResource

    return DuckDBResource(database=str(path)).get_connection()
