import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from membench_assets.cli import options, tables

if TYPE_CHECKING:
    from membench_assets.assets.graph import Graph
    from membench_assets.tuning.optimize.artifacts import Optimization

_FLAGS = {"optimizers": "optimizer", "budgets": "budget", "prompt_model": "prompt-model"}


@click.command()
@click.argument("readers", nargs=-1)
@click.option("--system", "systems", multiple=True, metavar="NAME", help="Tune on this system's recalls; repeatable.")
@tables.benchmarks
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
@tables.form
def command(
    readers: tuple[str, ...],
    dry_run: bool,
    max_calls: int | None,
    max_cost: float | None,
    form: tables.Format,
    **flags: Any,
) -> None:
    """Tune a reader's prompt on the tuning split, with DSPy's optimizers.

    With no READERS, it tunes those under `optimize:` in the config, or else the only reader. Flags replace the
    config's settings.
    """
    from membench_assets.assets.graph import Graph
    from membench_assets.assets.project import Project
    from membench_assets.assets.wiring import add_systems
    from membench_assets.cli.optimizations import print_optimizations
    from membench_assets.cli.plans import print_plan
    from membench_assets.config import Workspace
    from membench_assets.defs import materialize
    from membench_assets.engine.state import States
    from membench_assets.engine.steps import Launch
    from membench_assets.tuning.optimize.search import require_dspy
    from membench_assets.tuning.optimize.wiring import add_optimizations
    from membench_assets.workflows.refresh import refresh

    graph = Graph(Project(Workspace.find()))
    add_systems(graph)
    artifacts = _artifacts(graph, readers, _settings(flags))
    add_optimizations(graph, artifacts)
    if dry_run:
        print_plan(graph, form, artifacts)
        return
    if graph.due(States(), artifacts):
        require_dspy()
        with redirect_stdout(sys.stderr):
            print_plan(graph, targets=artifacts)
    for artifact in artifacts:
        artifact.place_order()
    undone = refresh(graph, materialize, Launch(max_calls=max_calls, max_cost=max_cost), targets=artifacts)
    states = States()
    if done := [artifact for artifact in artifacts if states[artifact].usable]:
        print_optimizations(done, form)
    if undone:
        raise click.ClickException("\n".join(undone))


def _settings(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as the config would have them."""
    from membench_assets.adhoc.shorthand import blaming, model_entry

    given = {key: value for key, value in flags.items() if value not in (None, ())}
    if "prompt_model" in given:
        with blaming("--prompt-model"):
            given["prompt_model"] = model_entry(given["prompt_model"], given.pop("relay", None))
    elif "relay" in given:
        raise click.UsageError("--relay is the server of --prompt-model, which is missing.")
    return {key: ",".join(value) if isinstance(value, tuple) else value for key, value in given.items()}


def _artifacts(graph: "Graph", readers: tuple[str, ...], given: dict[str, Any]) -> list["Optimization"]:
    from pydantic import ValidationError

    from membench_assets.config.file import first_problem
    from membench_assets.errors import MembenchError
    from membench_assets.tuning.optimize.settings import OptimizeSettings
    from membench_assets.tuning.optimize.wiring import optimizations

    project = graph.project
    configured = project.entries(
        "optimize", lambda _, written: OptimizeSettings.model_validate(written).model_dump(exclude_unset=True)
    )
    if not (readers or configured) and len(project.readers) != 1:
        choices = ", ".join(project.readers) or "the config has none"
        raise MembenchError(f"Name the reader whose prompt is to be tuned: {choices}.")
    try:
        return [
            artifact
            for reader in dict.fromkeys(readers or configured or project.readers)
            for artifact in optimizations(graph, reader, configured.get(reader, {}) | given)
        ]
    except ValidationError as error:
        (key, *_), problem = first_problem(error)
        raise MembenchError(f"--{_FLAGS.get(str(key), key)}: {problem}") from None
