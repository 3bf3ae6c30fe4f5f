"""Tells the project around a generated one that its held-out questions are being used."""

from membench_assets.assets.graph import Graph
from membench_assets.assets.project import Project
from membench_assets.benchmarks.base import Benchmark
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.progress import say


def note_held_out(graph: Graph, *, look: bool) -> None:
    """A generated project has a ledger of its own, so that of the project around it would miss this look."""
    try:
        project = Project(Workspace.find())
    except MembenchError:  # there is none, or its own commands will say what is wrong with it
        return

    def source(benchmark: Benchmark) -> object:
        path = getattr(benchmark, "path", None)
        return project.workspace.path(path).resolve() if path else (type(benchmark), getattr(benchmark, "dataset", ""))

    asked = {source(benchmark) for benchmark in graph.project.benchmarks.values()}
    for name, benchmark in project.benchmarks.items():
        if "heldout" in project.splits(name) and source(benchmark) in asked:
            say(
                f"warning: this project holds out questions of `{name}`. This run knows no split, and the project's "
                "ledger does not count it. Choose no setting by its results."
            )
