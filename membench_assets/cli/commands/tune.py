import textwrap

import click

from membench_assets.cli import options


@click.command()
@click.argument("systems", nargs=-1)
@click.option(
    "--grid",
    multiple=True,
    metavar="KEY=A,B",
    help="Values to try for a setting, in place of `tune:`. KEY may start with `ingest.`. Repeatable.",
)
@click.option(
    "--max-tokens",
    type=click.IntRange(1),
    help="Pick the winner among settings whose mean context is no larger.  [default: the system's budget_tokens]",
)
@click.option("--all", "everything", is_flag=True, help="List every setting, not just the Pareto front.")
@click.option("--history", is_flag=True, help="List the searches made so far, and make no new one.")
@options.form
@options.max_calls
@options.max_cost
def command(
    systems: tuple[str, ...],
    grid: tuple[str, ...],
    max_tokens: int | None,
    everything: bool,
    history: bool,
    form: options.Format,
    max_calls: int | None,
    max_cost: float | None,
) -> None:
    """Search a system's settings, by evidence recall against tokens.

    It uses the tuning split, and asks no reader or judge. With no SYSTEMS, it searches those under `tune:` in the
    config, or else every built-in one that can be.
    """
    from membench_assets.adhoc.searches import open_grids
    from membench_assets.cli.searches import SearchResults, format_searches
    from membench_assets.defs import materialize
    from membench_assets.engine.steps import Launch
    from membench_assets.errors import MembenchError, raise_if_any
    from membench_assets.progress import say
    from membench_assets.tuning.grid.artifacts import GridSearch
    from membench_assets.tuning.grid.front import winner
    from membench_assets.workflows.refresh import refresh

    graph, grids = open_grids(systems, grid, history)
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
    raise_if_any(refresh(graph, materialize, Launch(max_calls=max_calls, max_cost=max_cost), targets=artifacts))
    click.echo(format_searches([SearchResults(artifact, artifact.rows()) for artifact in artifacts], form, everything))
    for artifact in artifacts:
        say(f"Plot: {graph.workspace.shown(artifact.plot)}")
    for name, own in searches.items():
        limit = max_tokens or grids[name].system.recall.budget_tokens
        best = own[0].pasted(winner([artifact.rows() for artifact in own], limit))
        within = f" within {limit:,} tokens" if limit else ""
        click.echo(f"\nBest for `{name}`{within}:\n\n{textwrap.indent(best, '    ')}", err=form in ("csv", "json"))
