import sys
from contextlib import redirect_stdout
from typing import Any

import click

from membench_assets.cli import options


@click.command()
@click.argument("readers", nargs=-1)
@click.option("--system", "systems", multiple=True, metavar="NAME", help="Tune on this system's recalls. Repeatable.")
@options.benchmarks
@click.option(
    "--optimizer",
    "optimizers",
    multiple=True,
    metavar="A,B",
    help="labeled, bootstrap, random-search, copro, miprov2, simba, gepa, gepa-scores, or all.  [default: miprov2]",
)
@click.option("--budget", "budgets", multiple=True, metavar="A,B", help="light, medium, heavy.  [default: light]")
@click.option("--seeds", type=int, help="How many times to run each optimizer.  [default: 1]")
@click.option("--judge", metavar="NAME", help="Raise this judge's score.  [default: the benchmark's own metric]")
@click.option("--prompt-model", metavar="MODEL", help="The model that writes instructions.  [default: the reader's]")
@click.option("--relay", metavar="URL", help="The server of --prompt-model.")
@click.option("--train", type=int, help="The most questions to learn from.  [default: 150]")
@click.option("--validation", type=int, help="The most questions to choose a prompt by.  [default: 50]")
@click.option("--test", type=int, help="The most questions to test the result on.  [default: 200]")
@click.option("--dry-run", is_flag=True, help="Estimate the calls, and stop.")
@options.max_calls
@options.max_cost
@options.form
def command(
    readers: tuple[str, ...],
    relay: str | None,
    dry_run: bool,
    max_calls: int | None,
    max_cost: float | None,
    form: options.Format,
    **flags: Any,
) -> None:
    """Tune a reader's prompt with DSPy's optimizers.

    It uses the tuning split. With no READERS, it tunes those under `optimize:` in the config, or else the only
    reader. Flags replace the config's settings.
    """
    from membench_assets.adhoc.searches import open_optimizations
    from membench_assets.cli.optimizations import print_optimizations
    from membench_assets.cli.plans import print_plan
    from membench_assets.defs import materialize
    from membench_assets.engine.state import States
    from membench_assets.engine.steps import Launch
    from membench_assets.errors import raise_if_any
    from membench_assets.tuning.optimize.search import require_dspy
    from membench_assets.workflows.refresh import refresh

    if relay is not None and flags["prompt_model"] is None:
        raise click.UsageError("--relay is the server of --prompt-model, which is missing.")
    graph, artifacts = open_optimizations(readers, relay, flags)
    if dry_run:
        print_plan(graph, form, artifacts)
        return
    if graph.due(States(), artifacts):
        require_dspy()
        with redirect_stdout(sys.stderr):
            print_plan(graph, targets=artifacts)
    for artifact in artifacts:
        artifact.save_flags()
    undone = refresh(graph, materialize, Launch(max_calls=max_calls, max_cost=max_cost), targets=artifacts)
    states = States()
    if done := [artifact for artifact in artifacts if states[artifact].usable]:
        print_optimizations(done, form)
    raise_if_any(undone)
