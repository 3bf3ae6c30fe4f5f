"""Brings a graph up to date, for the command line and for programs. Dagster is imported only if there is work."""

from collections.abc import Iterable

from membench_assets.graph.cells import Cell
from membench_assets.graph.graph import Graph
from membench_assets.graph.state import States
from membench_assets.graph.steps import Launch
from membench_assets.graph.verdict import problems
from membench_assets.progress import say


def refresh(graph: Graph, launch: Launch | None = None, targets: Iterable[Cell] | None = None) -> list[str]:
    """Build what is due among `targets` and their ancestors, or else everywhere. Returns what was left undone."""
    launch = launch or Launch()
    due = graph.due(States(), targets, overwrite=launch.overwrite)
    if not due:
        say("Everything is up to date.")
        return []
    say(f"Steps to run: {len(due):,}.")

    from membench_assets.assets.runner import materialize

    materialize(graph, due, launch)
    usage = [outcome.usage for outcome in launch.outcomes.values()]
    say(f"Model calls: {sum(row.calls for row in usage):,} made, {sum(row.reused for row in usage):,} reused.")
    return problems(due, launch)
