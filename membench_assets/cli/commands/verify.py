from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), default="export")
def command(folder: Path) -> None:
    """Check the bundle in FOLDER (default: export), and compute its tables again.

    It needs no project, key or dataset, and writes nothing. Exits with 1 if anything differs.
    """
    from membench_assets.hygiene.verify import verify
    from membench_assets.progress import say
    from membench_assets.reporting.tables.leaderboard import format_rows
    from membench_assets.reporting.text import one_line

    verified = verify(folder.resolve())
    if verified.problems:
        problems = "".join(f"\n  {one_line(problem)}" for problem in verified.problems)
        raise click.ClickException(f"{folder} does not verify:{problems}")
    click.echo(format_rows(verified.rows))
    say(f"Verified {len(verified.index.files):,} files, the locks and the ledger, and {len(verified.rows):,} figures.")
