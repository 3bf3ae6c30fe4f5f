"""Builds a project's whole graph. A new kind of asset is one file and one line here."""

from pathlib import Path

from membench_assets.assets.agreement import add_agreement
from membench_assets.assets.graph import Graph
from membench_assets.assets.imported_questions import IMPORTED
from membench_assets.assets.imports import add_imports
from membench_assets.assets.leaderboard import add_tables
from membench_assets.assets.project import Project
from membench_assets.assets.report import add_report
from membench_assets.assets.wiring import add_systems
from membench_assets.config import Workspace
from membench_assets.tuning.evolve.artifacts import add_evolutions
from membench_assets.tuning.grid.artifacts import add_searches
from membench_assets.tuning.optimize.wiring import add_optimizations
from membench_assets.workflows.regrading import add_drift
from membench_assets.workflows.upgrade import keep_names_of_code, record_scores


def load_graph(project: Workspace | Path | None = None, *, tolerant: bool = False, limit: int | None = None) -> Graph:
    """The graph of the project in this folder, or else in `MEMBENCH_PROJECT` or the current one.

    A damaged ledger or lock is an error. If `tolerant`, it is that only for the artifacts that rest on the ledger.
    With a `limit`, it is the graph of a smoke test: the config's systems on that many questions of each open split.
    """
    workspace = project if isinstance(project, Workspace) else Workspace.find(project)
    graph = Graph(Project(workspace), tolerant=tolerant, limit=limit)
    keep_names_of_code(graph)
    add_systems(graph)
    if limit:
        return graph
    if not graph.ledger.damage:
        record_scores(graph)
    add_searches(graph)
    add_evolutions(graph)
    add_optimizations(graph)
    add_imports(graph)
    add_agreement(graph)
    add_drift(graph)
    add_tables(graph)
    add_report(graph)
    for artifact in graph.artifacts if graph.ledger.damage else ():
        if artifact.key[0] in ("heldout", IMPORTED) or artifact.ACCEPTS_OUTDATED_PARENTS:
            artifact.refusal = graph.ledger.damage
    return graph
