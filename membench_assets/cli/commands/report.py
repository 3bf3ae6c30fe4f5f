from pathlib import Path

import click

from membench_assets.cli import options

_CHARTS = ("png", "svg", "pdf")
_FORMATS = ["html", "md", "latex", "json", "csv", "duckdb", *_CHARTS]
_SUFFIXES = {form: form for form in _FORMATS} | {"htm": "html", "markdown": "md", "tex": "latex"}


@click.command()
@click.option(
    "--format", "form", type=click.Choice(_FORMATS, case_sensitive=False), help="By default, --out's suffix or html."
)
@click.option("--out", type=click.Path(path_type=Path), help="The file to write, or the folder for charts.")
@options.benchmarks
@options.split
@options.heldout
def command(form: str | None, out: Path | None, benchmarks: tuple[str, ...], split: str | None, heldout: bool) -> None:
    """Write the report as HTML, or its tables, records or charts.

    Markdown, LaTeX, JSON and CSV go to standard output unless --out names a file. The rest go to data/results/, and
    their paths are printed. png, svg and pdf are a file for each chart.
    """
    from membench_assets.assets.report import HELD_OUT, PART, project_report
    from membench_assets.reporting.tables.leaderboard import leaderboards
    from membench_assets.reporting.tables.outcomes import Outcomes
    from membench_assets.store.files import write_text
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.viewing import say_missing, view, with_text

    form = _form(form, out)
    suffix = "tex" if form == "latex" else form
    if out and form not in _CHARTS and out.is_dir():
        out /= f"report.{suffix}"

    graph = load_graph()
    results = view(graph, benchmarks, split)
    if heldout and form not in ("md", "latex", *_CHARTS):  # these hold no question
        results = with_text(graph, results)
    say_missing(results)
    report = project_report(graph, results, leaderboards(results.splits))
    # The pipeline's own page and database never hold held-out text, nor only a part of the project.
    name = HELD_OUT if heldout else PART if benchmarks or split else "report"
    default = graph.workspace.results / f"{name}.{suffix}"

    if form in _CHARTS:
        for path in report.save_charts(out or graph.workspace.results / "charts", form):
            click.echo(path)
    elif form == "duckdb":
        from membench_assets.reporting.tables.database import write_database

        write_database(out or default, report.rows, Outcomes(results.splits))
        click.echo(out or default)
    else:
        texts = {"html": report.html, "md": report.markdown, "latex": report.latex}
        text = (texts | {"json": report.json, "csv": report.csv})[form]()
        if out or form == "html":
            write_text(out or default, text + "\n" * (form != "html"))
        click.echo(out or (default if form == "html" else text))


def _form(form: str | None, out: Path | None) -> str:
    """The one that --format names, or else that of the suffix."""
    suffix = out.suffix.lower().removeprefix(".") if out and not out.is_dir() else ""
    if not form and suffix.isalpha() and suffix not in _SUFFIXES:
        known = ", ".join(f".{one}" for one in _SUFFIXES if one not in _CHARTS)
        raise click.BadParameter(f"there is no .{suffix} format. Use one of {known}, or --format", param_hint="--out")
    form = form or _SUFFIXES.get(suffix, "html")
    if form in _CHARTS and suffix == form:
        page = ". For the whole report as a PDF, print the HTML page" * (form == "pdf")
        raise click.BadParameter(
            f"there are several charts, so name a folder, with --format {form}{page}", param_hint="--out"
        )
    return form
