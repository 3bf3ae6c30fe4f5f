"""Adds the searches that the flags of `tune` and `optimize` ask for to the current project's graph."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from membench_assets.adhoc.shorthand import key_values, model_entry
from membench_assets.assets.graph import Graph
from membench_assets.assets.project import Project
from membench_assets.assets.wiring import add_systems
from membench_assets.config import Workspace, blaming
from membench_assets.config.file import first_problem
from membench_assets.errors import MembenchError
from membench_assets.registry import check_known
from membench_assets.tuning.grid.artifacts import add_searches, configured_grids, grid_for, searchable
from membench_assets.tuning.grid.settings import Grid
from membench_assets.tuning.optimize.artifacts import Optimization
from membench_assets.tuning.optimize.settings import OptimizeSettings
from membench_assets.tuning.optimize.wiring import add_optimizations, optimizations

_OPTIMIZE_FLAGS = {key: f"--{key.replace('_', '-')}" for key in OptimizeSettings.model_fields} | {
    key: f"--{key[:-1]}" for key in ("systems", "benchmarks", "optimizers", "budgets")
}


def open_grids(names: Sequence[str], pairs: Sequence[str], history: bool) -> tuple[Graph, dict[str, Grid]]:
    """The graph, and the grid of each system that is meant. `pairs` are the values of `--grid`."""
    graph = _graph()
    written = key_values("--grid", pairs, "KEY=VALUES, such as k=16,32")
    systems, configured = graph.project.systems, configured_grids(graph)
    grids = {}
    for name in names or (not history and configured) or searchable(graph):
        check_known("system", systems, name)
        try:
            grids[name] = configured[name] if name in configured and not written else grid_for(graph, name, written)
        except ValidationError as error:
            place, problem = first_problem(error)
            raise MembenchError(f"--grid {'.'.join(map(str, place))}, for `{name}`: {problem}") from None
    if not grids:
        raise MembenchError(
            "There is nothing to search. It takes a benchmark that sets `tuning`, "
            "and a `hybrid2`, `hybrid`, `bm25`, `embedding`, `holt` or `rlm` system. "
            "A class of your own is searched if you name it."
        )
    add_searches(graph, grids)
    return graph, grids


def open_optimizations(
    readers: Sequence[str], relay: str | None, flags: Mapping[str, Any]
) -> tuple[Graph, list[Optimization]]:
    """The graph, and the optimizer runs for `readers`. The `flags` that were given replace the config's settings."""
    graph = _graph()
    project = graph.project
    given = {key: value for key, value in flags.items() if value not in (None, ())}
    given |= {key: ",".join(value) for key, value in given.items() if isinstance(value, tuple)}
    if "prompt_model" in given:
        with blaming("--prompt-model"):
            given["prompt_model"] = model_entry(given["prompt_model"], relay)
    configured = project.entries(
        "optimize", lambda _, written: OptimizeSettings.model_validate(written).model_dump(exclude_unset=True)
    )
    if not (readers or configured) and len(project.readers) != 1:
        choices = ", ".join(project.readers) or "the config has none"
        raise MembenchError(f"Name the reader whose prompt is to be tuned: {choices}.")
    artifacts: list[Optimization] = []
    with blaming(**_OPTIMIZE_FLAGS):
        for reader in dict.fromkeys(readers or configured or project.readers):
            artifacts += optimizations(graph, reader, configured.get(reader, {}) | given)
    add_optimizations(graph, artifacts)
    return graph, artifacts


def _graph() -> Graph:
    """The current project's systems, without the searches that its config asks for."""
    graph = Graph(Project(Workspace.find()))
    add_systems(graph)
    return graph
