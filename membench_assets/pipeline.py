"""Builds a project's whole graph. A new kind of asset is one file and one line here."""

from pathlib import Path

from membench_assets.config import Workspace
from membench_assets.graph.graph import Graph
from membench_assets.graph.lanes import add_lanes
from membench_assets.graph.project import Project
from membench_assets.graph.tables import add_tables


def load_graph(project: Workspace | Path | None = None) -> Graph:
    """The graph of the project in this folder, or else in `MEMBENCH_PROJECT` or the current one."""
    graph = Graph(Project(project if isinstance(project, Workspace) else Workspace.find(project)))
    add_lanes(graph)
    add_tables(graph)
    return graph
