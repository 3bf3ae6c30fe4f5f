from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), default="export")
def command(folder: Path) -> None:
    """Check a bundle, and compute its tables again.

    FOLDER is by default `export`. It needs no project, key or dataset, and writes nothing. Exits with 1 if anything
    differs.
    """
    from membench_assets.hygiene.verify import verified
    from membench_assets.progress import say
    from membench_assets.reporting.tables.leaderboard import format_rows

    found = verified(folder)
    click.echo(format_rows(found.rows))
    say(f"Verified {len(found.index.files):,} files, the locks and the ledger, and {len(found.rows):,} figures.")
