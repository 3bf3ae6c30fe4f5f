from typing import Any

import click

from membench_assets.cli import options


@click.command()
@options.selection
@click.option("--format", "form", type=click.Choice(["table", "json"], case_sensitive=False), default="table")
@options.overwrite
def command(form: str, overwrite: bool, **chosen: Any) -> None:
    """List what is outdated and why, with calls, tokens and cost. Calls no model."""
    from membench_assets.cli.plans import print_plan
    from membench_assets.workflows.selection import Selection

    selection = Selection(**chosen)
    graph = selection.graph()
    print_plan(graph, form, overwrite=overwrite, only=selection.artifacts(graph, overwrite=overwrite).__contains__)
