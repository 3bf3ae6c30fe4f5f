"""The only package that imports Dagster."""

from collections.abc import Sequence

from membench_assets.assets.graph import Graph
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.steps import Launch


def materialize(graph: Graph, artifacts: Sequence[Artifact], launch: Launch) -> None:
    """Build in the project's Dagster instance. Dagster takes seconds to import, so it is imported only for work."""
    from membench_assets.defs import instance, runner

    with instance.open_instance(graph.workspace) as opened:
        runner.materialize(graph, artifacts, launch, opened)
