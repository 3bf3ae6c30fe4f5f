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
@options.dry_run
@click.option("--report-only", is_flag=True, help="Report on the last run in --results-dir. Calls no model.")
@options.generated_folder("--results-dir", "niah")
def command(
    max_calls: int | None, max_cost: float | None, dry_run: bool, report_only: bool, results_dir: Path, **flags: Any
) -> None:
    """Run needle tests on models, by length and depth.

    Inside a project, the defaults are its readers and needle tests. Elsewhere they are the providers whose key is
    set, on pg and arxiv. Lists are separated by commas.
    """
    from membench_assets.adhoc.niah import NeedleFlags, needle_config
    from membench_assets.adhoc.project import open_project, run_project
    from membench_assets.cli.one_liners.scores import show_needles
    from membench_assets.cli.plans import print_plan
    from membench_assets.config import Workspace
    from membench_assets.engine.steps import Launch
    from membench_assets.workflows.viewing import say_missing

    if report_only and dry_run:
        raise click.UsageError("--report-only and --dry-run do not go together.")
    if report_only and not any(Workspace(results_dir.expanduser()).results.glob("[!.]*")):  # `.guards` is no result
        raise click.ClickException(
            f"{results_dir} holds no results. Run `membench niah` first, or name its --results-dir."
        )
    config = None if report_only else needle_config(NeedleFlags(**flags))
    if dry_run:
        with open_project(results_dir, config, dry_run=True) as graph:
            print_plan(graph)
    else:
        launch = Launch(max_calls=max_calls, max_cost=max_cost)
        say_missing(run_project(results_dir, config, launch, show_needles))
