from pathlib import Path

import click

from membench_assets.cli import options

_FORMATS = ["html", "md", "json", "csv", "duckdb", "png", "svg"]


@click.command()
@click.option(
    "--format", "form", type=click.Choice(_FORMATS, case_sensitive=False), help="By default, --out's suffix or html."
)
@click.option("--out", type=click.Path(path_type=Path), help="The file to write, or the folder for charts.")
@options.benchmarks
@options.split
@options.heldout
def command(form: str | None, out: Path | None, benchmarks: tuple[str, ...], split: str | None, heldout: bool) -> None:
    """Write the report: one HTML file that works offline, or its tables, records or charts.

    Markdown, JSON and CSV go to standard output unless --out names a file. For the others, the paths are printed.
    """
    from membench_assets.assets.report import project_report
    from membench_assets.reporting.tables.leaderboard import leaderboards
    from membench_assets.reporting.tables.outcomes import Outcomes
    from membench_assets.store.files import write_text
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.viewing import say_missing, view, with_text

    suffix = out.suffix.lower().removeprefix(".") if out else ""
    form = form or (suffix if suffix in _FORMATS else "html")
    if out and form in ("png", "svg") and suffix == form:
        raise click.BadParameter("there are several charts, so name a folder", param_hint="--out")
    if out and form not in ("png", "svg") and out.is_dir():
        out /= f"report.{form}"

    graph = load_graph()
    results = view(graph, benchmarks, split)
    if heldout and form not in ("md", "png", "svg"):  # these three hold no question
        results = with_text(graph, results)
    say_missing(results)
    report = project_report(graph, results, leaderboards(results.splits))
    # The pipeline's own page and database never hold held-out text, nor only a part of the project.
    name = "report-heldout" if heldout else "report-part" if benchmarks or split else "report"
    default = graph.workspace.results / f"{name}.{form}"

    if form in ("png", "svg"):
        for path in report.save_charts(out or graph.workspace.results / "charts", form):
            click.echo(path)
    elif form == "duckdb":
        from membench_assets.reporting.tables.database import write_database

        write_database(out or default, report.rows, Outcomes(results.splits))
        click.echo(out or default)
    else:
        text = {"html": report.html, "md": report.markdown, "json": report.json, "csv": report.csv}[form]()
        if out or form == "html":
            write_text(out or default, text + "\n" * (form != "html"))
        click.echo(out or (default if form == "html" else text))
