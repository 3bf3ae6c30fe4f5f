from pathlib import Path
from typing import Any

import click

from membench_assets.cli import options


@click.command()
@click.option("--dataset", help="A benchmark of the project. Outside a project, a built-in one or a file.")
@click.option("--start", metavar="SYSTEM", help="A system of the project, or a built-in kind.  [default: the first]")
@click.option("--pipeline-path", metavar="FILE[:CLASS]", help="Start from your own Python file.")
@click.option("--model", help="The proposer, as PROVIDER:NAME. Outside a project it also reads and judges.")
@click.option("--mutation-model", help="The proposer, where it differs from --model.")
@click.option("--relay", metavar="URL", help="An OpenAI-compatible server for these models.")
@click.option(
    "--objective",
    type=click.Choice(["f1", "judge", "evidence"], case_sensitive=False),
    help="What to raise.  [default: judge with --judge, f1 with a reader, or else evidence]",
)
@click.option("--reader", help="The project's reader to use, if it has several.")
@click.option("--judge", help="The project's judge to use, if it has several.")
@click.option(
    "--budget-tokens",
    type=click.IntRange(1),
    help="Every candidate's budget.  [default: the starting system's, or 3500]",
)
@click.option("--iterations", type=click.IntRange(0), help="In all, those before a resume included.  [default: 20]")
@click.option("--eval-n", type=click.IntRange(5), help="The most questions that screen a candidate.  [default: 200]")
@click.option("--seed", type=click.IntRange(0), help="Divides the cases, and picks the failures to show.  [default: 0]")
@click.option("--iteration-seconds", type=float, help="The time limit of one iteration.  [default: 1800]")
@options.max_calls
@options.max_cost
@click.option(
    "--output-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The search's folder.  [default: evolve/BENCHMARK]",
)
@click.option("--resume", is_flag=True, help="Go on with the search in --output-dir, under the flags that it had.")
@click.option("--queue", is_flag=True, help="Leave the search to `membench ui`, which restarts it after a kill.")
@click.option("--allow-unsandboxed", is_flag=True, default=None, help="Run model-written code with no sandbox.")
@click.option(
    "--allow-few-cases", is_flag=True, default=None, help="Search on under six cases, for gains on them alone."
)
def command(queue: bool, **flags: Any) -> None:
    """Have a model rewrite a pipeline, and keep confirmed gains.

    Flags replace the config's `evolve` section. The caps are for the whole search, restarts included. Outside a
    project, it makes one in --output-dir, with `tuning: 0.2`.
    """
    from membench_assets.adhoc.evolve import EvolveFlags, open_search
    from membench_assets.cli.searches import format_evolution
    from membench_assets.defs import materialize
    from membench_assets.errors import raise_if_any
    from membench_assets.progress import say
    from membench_assets.tuning.evolve.queue import enqueue
    from membench_assets.workflows.refresh import refresh

    graph, artifact = open_search(EvolveFlags.of(flags))
    if queue:
        enqueue(artifact.record)
        root = graph.workspace.root
        say(f"Queued. It runs while `membench ui` does in {root}, and logs to {artifact.record.folder / 'run.log'}.")
        return
    undone = refresh(graph, materialize, targets=[artifact])
    if state := artifact.record.state():
        click.echo(format_evolution(graph, artifact, state))
    raise_if_any(undone)
