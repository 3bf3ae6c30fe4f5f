from pathlib import Path
from typing import Any

import click

from membench_assets.cli import options


@click.command()
@click.option("--models", metavar="LIST", help="Each a PROVIDER:NAME, a provider, or a reader of the project.")
@click.option("--variant", metavar="LIST", help="pg, arxiv, code, code_perturbed, or a needle test of the project.")
@click.option("--context-lengths", metavar="LIST", help="In tokens, from 200 to 1M.  [default: 1K,2K,4K,...,128K]")
@click.option("--needle-positions", metavar="LIST", help="From 0, the start, to 1.  [default: 0,0.5,1]")
@click.option("--needle-pairs", metavar="LIST", help="Only the pairs with these ids.")
@click.option("--trials", type=click.IntRange(1), help="Haystacks for each length and position.")
@click.option("--judge", metavar="MODEL", help="Also grade by this model, or by this judge of the project.")
@click.option("--quick", is_flag=True, help="One model and six answers.")
@click.option("--workers-per-provider", type=click.IntRange(1), help="Calls at a time to each provider.")
@options.max_calls
@options.max_cost
@click.option("--dry-run", is_flag=True, help="List the calls, tokens and cost. Calls no model.")
@click.option("--report-only", is_flag=True, help="Report on the last run in --results-dir. Calls no model.")
@click.option(
    "--results-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=".membench/niah",
    show_default=True,
    help="The folder for the generated project, with its cache and results.",
)
def command(
    max_calls: int | None, max_cost: float | None, dry_run: bool, report_only: bool, results_dir: Path, **choices: Any
) -> None:
    """Test how well models find a needle in a haystack, by its length and the needle's position.

    Inside a project, the defaults are its readers and needle tests. Elsewhere they are the providers whose key is
    set, on pg and arxiv. Lists are separated by commas.
    """
    from membench_assets.cli import needle_runs
    from membench_assets.cli.needle_config import NeedleFlags, needle_config
    from membench_assets.engine.steps import Launch

    if report_only and dry_run:
        raise click.UsageError("--report-only and --dry-run do not go together.")
    if report_only:
        needle_runs.report(results_dir)
    elif dry_run:
        needle_runs.plan(needle_config(NeedleFlags(**choices)), results_dir)
    else:
        needle_runs.run(needle_config(NeedleFlags(**choices)), results_dir, Launch(False, max_calls, max_cost))
