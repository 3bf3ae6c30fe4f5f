from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Write a working project, with the sample benchmark."""
    from membench_assets.config import Workspace
    from membench_assets.defs.instance import dagster_home
    from membench_assets.workflows.starter import write_starter

    workspace = Workspace(folder.expanduser().resolve())
    write_starter(workspace)
    dagster_home(workspace)
    click.echo(f"Wrote a project to {workspace.root}. Go there, and try `membench plan` and `membench run`.")
