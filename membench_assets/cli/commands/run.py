from typing import Any

import click

from membench_assets.cli import options


@click.command()
@options.selection
@options.overwrite
@options.max_calls
@options.max_cost
@click.option("--heldout", is_flag=True, help="Show the text of errors on held-out questions. That counts as a look.")
def command(overwrite: bool, max_calls: int | None, max_cost: float | None, heldout: bool, **chosen: Any) -> None:
    """Bring the project up to date, and print the leaderboard.

    Tables go to standard output, and progress to standard error. A run that is stopped, or reaches a cap, goes on
    from there next time. Exits with 1 if a step failed, something is left to retry, or nothing was scored.
    """
    from membench_assets.defs.commands import run_selection
    from membench_assets.engine.steps import Launch
    from membench_assets.reporting.tables.leaderboard import format_rows
    from membench_assets.workflows.selection import Selection

    launch = Launch(overwrite, max_calls, max_cost, reveal=heldout)
    run_selection(None, Selection(**chosen), launch, lambda rows: click.echo(format_rows(rows)))
