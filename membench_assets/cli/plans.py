"""Prints a plan."""

from collections.abc import Iterable
from typing import Any

import click

from membench_assets.assets.graph import Graph
from membench_assets.engine.artifact import Artifact
from membench_assets.llm.retirements import retirement_warnings
from membench_assets.progress import say
from membench_assets.reporting.text import to_json
from membench_assets.workflows.plan import PlannedStep, check_steps, held_out_hints, plan, plan_text


def print_plan(
    graph: Graph, form: str = "table", targets: Iterable[Artifact] | None = None, *, overwrite: bool = False
) -> None:
    steps = plan(graph, targets, overwrite=overwrite)
    if form == "json":
        click.echo(to_json([_record(step) for step in steps]))
    else:
        click.echo(plan_text(steps, "table"))
    for hint in (*held_out_hints(graph), *retirement_warnings(graph.project.file.data)):
        say(hint)
    check_steps(steps)


def _record(step: PlannedStep) -> dict[str, Any]:
    fields = ("calls", "cached", "input_tokens", "output_tokens", "cost", "estimated_price")
    return {
        "asset": step.artifact.name,
        "benchmark": step.artifact.benchmark,
        "why": step.why,
        "note": step.note,
        **{field: step.estimate and getattr(step.estimate, field) for field in fields},
        "upper_bound": not step.exact,
    }
