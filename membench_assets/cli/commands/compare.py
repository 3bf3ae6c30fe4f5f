import click

from membench_assets.cli import options


@click.command()
@click.argument("a")
@click.argument("b")
@options.form
@options.benchmarks
@options.split
@click.option("--metric", metavar="NAME", help="Compare by this metric, not by each judge's main one.")
@options.heldout
def command(
    a: str,
    b: str,
    form: options.Format,
    benchmarks: tuple[str, ...],
    split: str | None,
    metric: str | None,
    heldout: bool,
) -> None:
    """Test whether two results differ by more than chance.

    A and B are each the name of a system, an import, a reader or a judge, or `SYSTEM[@VERSION][/READER[/JUDGE]]`.
    What you leave out is matched between them. A version is `round-N`, `round-N-try-M`, `trial-N` or `previous`: the
    round before the last, or the newest trial with other settings.

    \b
    membench compare hybrid bm25
    membench compare hybrid hybrid@previous
    membench compare hybrid/large hybrid/small
    """
    from membench_assets.reporting.tables.comparison import format_comparisons
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.viewing import compared, say_missing, view

    graph = load_graph()
    results = view(graph, benchmarks, split)
    say_missing(results)
    rows, results = compared(graph, results, a, b, metric=metric, heldout=heldout)
    questions = {(one.benchmark, q.id): q.text for one in results.splits for case in one.cases for q in case.questions}
    click.echo(format_comparisons(rows, form, questions))
