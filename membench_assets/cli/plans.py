"""Prints a plan."""

from collections.abc import Callable, Iterable

import click

from membench_assets.assets.graph import Graph
from membench_assets.engine.artifact import Artifact
from membench_assets.llm.retirements import retirement_warnings
from membench_assets.progress import say
from membench_assets.reporting.text import to_json
from membench_assets.workflows.plan import check_steps, held_out_hints, plan, plan_text, step_record


def print_plan(
    graph: Graph,
    form: str = "table",
    targets: Iterable[Artifact] | None = None,
    *,
    overwrite: bool = False,
    only: Callable[[Artifact], bool] = lambda _: True,
) -> None:
    steps = plan(graph, targets, overwrite=overwrite, only=only)
    click.echo(to_json(list(map(step_record, steps))) if form == "json" else plan_text(steps, "table"))
    for hint in (*held_out_hints(graph), *retirement_warnings(graph.project.file.data)):
        say(hint)
    check_steps(steps)
