import click

from membench_assets.cli import options


@click.command()
@options.printed_as("text", "md", "latex")
@options.benchmarks
@options.split
def command(form: str, benchmarks: tuple[str, ...], split: str | None) -> None:
    """Print a methods paragraph with citations, for a paper.

    Without --split, it describes each benchmark's held-out results, if it has any.
    """
    from membench_assets.reporting.latex import escape_latex
    from membench_assets.reporting.methods import methods
    from membench_assets.reporting.text import escape_markdown, one_line
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.viewing import say_missing, view

    results = view(load_graph(), benchmarks, split)
    escape = {"text": one_line, "md": escape_markdown, "latex": escape_latex}[form]
    click.echo("\n\n".join(map(escape, methods(results.splits))))
    say_missing(results)
