import click

from membench_assets.cli import options


@click.command()
@click.option("--format", "form", type=click.Choice(["table", "json"], case_sensitive=False), default="table")
@options.overwrite
def command(form: str, overwrite: bool) -> None:
    """List what is outdated and why, with calls, tokens and cost. Calls no model."""
    from membench_assets.cli.plans import print_plan
    from membench_assets.workflows.loading import load_graph

    print_plan(load_graph(), form, overwrite=overwrite)
