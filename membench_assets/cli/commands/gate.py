from pathlib import Path
from typing import Any

import click

from membench_assets.cli import options

_CANNOT_TELL = 3  # click exits with 2 for a wrong flag

_written = click.Path(dir_okay=False, path_type=Path)


def _rise(what: str) -> options.Decorator:
    told = f"Fail if {what} rise{'' if what == 'tokens' else 's'} by more than this.  [default: not checked]"
    return click.option(f"--max-{what}-rise", type=float, metavar="PERCENT", help=told)


@click.command()
@click.argument("bundle", type=click.Path(path_type=Path))
@options.systems
@options.benchmarks
@options.split
@click.option("--max-score-drop", type=float, metavar="POINTS", help="Let a score fall by this much.  [default: 0]")
@_rise("tokens")
@_rise("cost")
@_rise("latency")
@click.option("--alpha", type=float, help="The chance of a false alarm that is accepted.  [default: 0.05]")
@options.form
@click.option("--markdown", type=_written, help="Also write the table here, for a pull request.")
@click.option("--junit", type=_written, help="Also write JUnit XML here.")
def command(
    bundle: Path,
    systems: tuple[str, ...],
    benchmarks: tuple[str, ...],
    split: str | None,
    form: options.Format,
    markdown: Path | None,
    junit: Path | None,
    **limits: Any,
) -> None:
    """Fail if results are worse than a baseline bundle's.

    BUNDLE is a folder that `membench export` wrote. It runs nothing. Held-out rounds are compared only with `--split
    heldout`. Latency must also rise by over 5 ms to fail, so measure both sides on one machine.

    Exits with 0 if nothing is worse, 1 if something is, and 3 if it cannot tell: other data, another judge, gaps,
    outdated results, or any error.
    """
    import traceback

    from membench_assets.config import blaming
    from membench_assets.errors import MembenchError
    from membench_assets.reporting.statistics.regression import Outcome, Thresholds, overall_outcome
    from membench_assets.reporting.tables.gate import failed_check, format_gate, junit_xml
    from membench_assets.store.files import write_text
    from membench_assets.workflows.gating import gate
    from membench_assets.workflows.loading import load_graph

    try:
        try:
            with blaming(**{name: f"--{name.replace('_', '-')}" for name in limits}):
                thresholds = Thresholds(**{name: value for name, value in limits.items() if value is not None})
            checks = gate(load_graph(), bundle, thresholds, systems, benchmarks, split)
        except MembenchError as error:  # it goes into the files too, where an earlier run's verdict must not stand
            checks = [failed_check(str(error))]
        click.echo(format_gate(checks, form))
        for path, text in ((markdown, format_gate(checks, "md") + "\n"), (junit, junit_xml(checks))):
            if path:
                write_text(path, text)
    except Exception as error:  # any other error would exit with 1, which says that something is worse
        click.echo(
            f"Error: {error}" if isinstance(error, OSError | MembenchError) else traceback.format_exc(), err=True
        )
        raise SystemExit(_CANNOT_TELL) from None
    raise SystemExit({Outcome.PASSED: 0, Outcome.WORSE: 1, Outcome.UNKNOWN: _CANNOT_TELL}[overall_outcome(checks)])
