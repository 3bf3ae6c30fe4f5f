"""Brings a graph up to date, for the command line and for programs. Dagster is imported only if there is work."""

from collections.abc import Iterable

from membench_assets.engine.artifact import Artifact
from membench_assets.assets.graph import Graph
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch
from membench_assets.workflows.problems import problems
from membench_assets.progress import say


def refresh(graph: Graph, launch: Launch | None = None, targets: Iterable[Artifact] | None = None) -> list[str]:
    """Build what is due among `targets` and their ancestors, or else everywhere. Returns what was left undone."""
    launch = launch or Launch()
    due = graph.due(States(), targets, overwrite=launch.overwrite)
    if not due:
        say("Everything is up to date.")
        return []
    say(f"Steps to run: {len(due):,}.")

    from membench_assets.defs.runner import materialize

    materialize(graph, due, launch)
    usage = [outcome.usage for outcome in launch.outcomes.values()]
    say(f"Model calls: {sum(row.calls for row in usage):,} made, {sum(row.reused for row in usage):,} reused.")
    return problems(due, launch)
