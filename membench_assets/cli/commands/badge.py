from pathlib import Path

import click

from membench_assets.cli import options


@click.command()
@click.argument("system", required=False)
@options.benchmarks
@options.split
@click.option("--reader", metavar="NAME", help="Needed if the system has several.")
@click.option("--judge", metavar="NAME", help="Its score, or `evidence`. By default, the leaderboard's first column.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="badge.svg",
    show_default=True,
    help="The file to write.",
)
def command(
    system: str | None, benchmarks: tuple[str, ...], split: str | None, reader: str | None, judge: str | None, out: Path
) -> None:
    """Write a score as an SVG badge for a README.

    It prints the Markdown that shows it. Without --split, the score is that of SYSTEM's latest held-out round, if
    there is one.
    """
    from urllib.parse import quote

    from membench_assets.reporting.badge import badge, chosen_score
    from membench_assets.reporting.text import escape_markdown
    from membench_assets.store.files import write_text
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.viewing import view

    if out.suffix.lower() != ".svg":
        raise click.BadParameter("a badge is an SVG, so name a .svg file", param_hint="--out")
    row, terms = chosen_score(view(load_graph(), benchmarks, split).splits, system, reader, judge)
    write_text(out, badge(row, terms) + "\n")
    click.echo(f"![{escape_markdown(f'{row.system} on {row.benchmark}')}]({quote(out.as_posix())})")
