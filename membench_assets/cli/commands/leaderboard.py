from typing import Literal

import click

from membench_assets.cli import options


@click.command()
@options.printed_as(*options.FORMATS, "latex")
@options.benchmarks
@options.split
@click.option("--detail", is_flag=True, help="Add every question type and metric, and published scores.")
@click.option(
    "--threshold", type=click.FloatRange(0, 1), callback=options.finite, help="The score that counts as a pass."
)
def command(
    form: options.Format | Literal["latex"],
    benchmarks: tuple[str, ...],
    split: str | None,
    detail: bool,
    threshold: float | None,
) -> None:
    """Print every up-to-date score, with its n and 95% interval.

    JSON and CSV always hold every metric and question type. LaTeX needs no package, and has the terms in a note.
    """
    from membench_assets.reporting.needles import chapter
    from membench_assets.reporting.paper import latex_tables
    from membench_assets.reporting.tables.leaderboard import format_rows, leaderboards
    from membench_assets.reporting.tables.published import published_file, published_table, read_published
    from membench_assets.reporting.text import render
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.viewing import say_missing, view

    graph = load_graph()
    results = view(graph, benchmarks, split)
    rows = leaderboards(results.splits, threshold)
    click.echo(
        latex_tables(results.splits, rows, detail=detail) if form == "latex" else format_rows(rows, form, detail=detail)
    )
    if detail and form in ("table", "md"):
        scores = read_published(published_file(graph.workspace))
        published = (published_table(scores, name) for name in dict.fromkeys(one.benchmark for one in results.splits))
        if more := [*(table for one in results.splits for table in chapter.tables(one)), *filter(None, published)]:
            click.echo("\n" + render(more, form))
    say_missing(results)
