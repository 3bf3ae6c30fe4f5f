from typing import Any

import click

from membench_assets.cli import options


@click.command()
@click.argument("question_id", required=False)
@click.option("--system", metavar="NAME", help="Whose results, or NAME@VERSION.  [default: the only one]")
@options.benchmarks
@click.option("--reader", metavar="NAME", help="Only this reader.")
@click.option("--judge", metavar="NAME", help="Only this judge.")
@click.option("--against", metavar="NAME", help="List what was won and lost against this system, or `previous`.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="The results of `membench run --limit N`.")
@options.form
@options.heldout
def command(
    question_id: str | None, against: str | None, limit: int | None, form: options.Format, **chosen: Any
) -> None:
    """List the failures by cause, or show one question in full.

    With QUESTION_ID, it prints the gold, the rank of each piece of evidence, the context, the answers and the grades.
    A reader's first judge decides what is wrong.

    \b
    membench show --system mine
    membench show conv-43-12 --system mine
    membench show --system mine --against previous
    """
    from membench_assets.reporting.tables.explanation import format_explanation, format_listed
    from membench_assets.reporting.text import to_json
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.showing import Showing

    if question_id is not None and (against or form in ("md", "csv")):
        raise click.UsageError("--against, and --format md or csv, are for lists. Leave out QUESTION_ID.")
    showing = Showing(load_graph(limit=limit), **chosen)
    if question_id is None:
        click.echo(format_listed(showing.changes(against) if against else showing.failures(), form))
    else:
        found = showing.question(question_id.strip())
        click.echo(to_json(found) if form == "json" else "\n\n".join(map(format_explanation, found)))
