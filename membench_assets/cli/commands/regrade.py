import click

from membench_assets.cli import options


@click.command()
@options.max_calls
@options.max_cost
def command(max_calls: int | None, max_cost: float | None) -> None:
    """Check each judge for drift, and make outdated grades again.

    Calls no reader, and keeps to the cap in the config's `regrade:`. Drift is a warning; the exit status is 1 only if
    a step failed or something is left to retry.
    """
    from membench_assets.defs import materialize
    from membench_assets.errors import raise_if_any
    from membench_assets.progress import say
    from membench_assets.reporting.formats import percent
    from membench_assets.reporting.text import Table, to_terminal
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.regrading import capped, run_regrade

    graph = load_graph()
    regraded = run_regrade(graph, materialize, capped(graph.project, max_calls, max_cost))
    rows = [
        [
            row.judge,
            ", ".join(row.models),
            f"{row.n_scored:,} of {row.n:,}",
            f"{len(row.changes):,}",
            percent(row.drift),
        ]
        for row in regraded.rechecks
    ]
    if rows:
        click.echo(to_terminal(Table("", ["judge", "model", "asked again", "changed", "drift, %"], rows, keys=2)))
    say(regraded.summary)
    for warning in regraded.warnings:
        say(f"Warning: {warning}")
    raise_if_any(regraded.undone)
