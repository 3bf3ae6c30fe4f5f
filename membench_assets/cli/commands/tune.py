from typing import TYPE_CHECKING

import click

from membench_assets.cli import tables

if TYPE_CHECKING:
    from membench_assets.assets.graph import Graph
    from membench_assets.tuning.grid.settings import Grid


@click.command()
@click.argument("systems", nargs=-1)
@click.option(
    "--grid",
    multiple=True,
    metavar="KEY=A,B",
    help="Values to try for a recall setting, in place of `tune:`. Repeatable.",
)
@click.option(
    "--max-tokens",
    type=click.IntRange(1),
    help="Pick the winner among settings whose mean context is no larger.  [default: the system's budget_tokens]",
)
@click.option("--all", "everything", is_flag=True, help="List every setting, not just the Pareto front.")
@click.option("--history", is_flag=True, help="List the searches made so far, and make no new one.")
@tables.form
def command(
    systems: tuple[str, ...],
    grid: tuple[str, ...],
    max_tokens: int | None,
    everything: bool,
    history: bool,
    form: tables.Format,
) -> None:
    """Search recall settings on the tuning split, by evidence recall against tokens. No language model is asked.

    With no SYSTEMS, it searches those under `tune:` in the config, or else every one that can be searched.
    """
    from membench_assets.assets.graph import Graph
    from membench_assets.assets.project import Project
    from membench_assets.assets.wiring import add_systems
    from membench_assets.cli.searches import SearchResults, format_searches
    from membench_assets.config import Workspace
    from membench_assets.defs import materialize
    from membench_assets.errors import MembenchError
    from membench_assets.progress import say
    from membench_assets.tuning.grid.artifacts import GridSearch, add_searches
    from membench_assets.tuning.grid.front import winner
    from membench_assets.workflows.refresh import refresh

    graph = Graph(Project(Workspace.find()))
    add_systems(graph)
    grids = _grids(graph, systems, grid, history)
    add_searches(graph, grids)
    searches = {
        name: [artifact for artifact in graph.searches[name] if isinstance(artifact, GridSearch)] for name in grids
    }
    artifacts = [artifact for own in searches.values() for artifact in own]
    if history:
        if not (
            past := [SearchResults(artifact, one.rows, one.made) for artifact in artifacts for one in artifact.past()]
        ):
            raise MembenchError("There has been no search yet. Make one with `membench tune`.")
        click.echo(format_searches(past, form, everything))
        return
    if undone := refresh(graph, materialize, targets=artifacts):
        raise click.ClickException("\n".join(undone))
    click.echo(format_searches([SearchResults(artifact, artifact.rows()) for artifact in artifacts], form, everything))
    for artifact in artifacts:
        say(f"Plot: {graph.workspace.shown(artifact.plot)}")
    for name, own in searches.items():
        limit = max_tokens or grids[name].system.recall.budget_tokens
        best = own[0].pasted(winner([artifact.rows() for artifact in own], limit))
        within = f" within {limit:,} tokens" if limit else ""
        click.echo(f"\nBest for `{name}`{within}:\n\n    {best}", err=form in ("csv", "json"))


def _grids(graph: "Graph", names: tuple[str, ...], pairs: tuple[str, ...], history: bool) -> dict[str, "Grid"]:
    """The grid of each system that is meant."""
    from pydantic import ValidationError

    from membench_assets.config.file import first_problem
    from membench_assets.errors import MembenchError
    from membench_assets.registry import unknown
    from membench_assets.tuning.grid.artifacts import configured_grids, grid_for, searchable

    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise MembenchError(f"--grid {malformed[0]}: write KEY=VALUES, such as k=16,32.")
    written = {key.strip(): values for key, _, values in (pair.partition("=") for pair in pairs)}
    systems, configured = graph.project.systems, configured_grids(graph)
    grids = {}
    for name in names or (not history and configured) or searchable(graph):
        if name not in systems:
            raise MembenchError(unknown("system", name, systems))
        try:
            grids[name] = configured[name] if name in configured and not written else grid_for(graph, name, written)
        except ValidationError as error:
            place, problem = first_problem(error)
            raise MembenchError(f"--grid {'.'.join(map(str, place))}, for `{name}`: {problem}") from None
    if not grids:
        raise MembenchError(
            "There is nothing to search. It takes a benchmark that sets `tuning`, "
            "and a `hybrid`, `bm25`, `embedding`, `holt` or `rlm` system."
        )
    return grids
