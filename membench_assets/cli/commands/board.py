from pathlib import Path

import click


@click.command()
@click.argument("bundles", metavar="BUNDLE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default="site", show_default=True, help="The site's folder.")
@click.option("--title", default="Leaderboard", show_default=True, help="The site's title.")
def command(bundles: tuple[Path, ...], out: Path, title: str) -> None:
    """Verify bundles, and build a static site that ranks them.

    It needs no project, key or dataset, and runs no code from a bundle. If one does not verify, it writes nothing and
    exits with 1. A bundle goes by its folder's name. The pages are printed, index.html first.
    """
    from membench_assets.workflows.publishing import build_board

    for path in build_board(bundles, out, title):
        click.echo(path)
