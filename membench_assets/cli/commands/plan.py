from typing import Any

import click

from membench_assets.cli import options


@click.command()
@options.selection
@options.printed_as("table", "json")
@options.overwrite
def command(form: str, overwrite: bool, **chosen: Any) -> None:
    """List what is outdated and why, with calls, tokens and cost.

    It calls no model. Exits with 1 if one of your classes cannot be imported, or a step needs a sandbox that this
    machine lacks.
    """
    from membench_assets.cli.plans import print_plan
    from membench_assets.workflows.selection import Selection

    selection = Selection(**chosen)
    graph = selection.graph()
    print_plan(graph, form, overwrite=overwrite, only=selection.artifacts(graph, overwrite=overwrite).__contains__)
