from pathlib import Path

import click


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(folder: Path | None) -> None:
    """Mend a damaged call cache, vector cache or history of runs.

    It works on FOLDER, such as the --cache-dir of a one-line command, or else on the project. Stop other runs first.
    It keeps what is whole, and moves each damaged file into a folder `damaged-N`, so it needs room for a second copy.
    The caches have no checksums: damage that leaves a valid reply or vector is not noticed.
    """
    from membench_assets.config import Workspace
    from membench_assets.workflows.repairing import repair

    workspace = Workspace(folder.resolve()) if folder else Workspace.find()
    mended = False
    for line in repair(workspace):
        click.echo(line)
        mended = True
    click.echo("Run again to go on." if mended else f"No database in {workspace.root} is damaged.")
