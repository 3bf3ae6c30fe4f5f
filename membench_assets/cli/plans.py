"""Prints a plan."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click

from membench_assets.assets.graph import Graph
from membench_assets.assets.rounds import rounds_of
from membench_assets.batching import grouped
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.state import States
from membench_assets.llm import Estimate
from membench_assets.progress import say
from membench_assets.reporting.text import Table, render, to_json
from membench_assets.workflows.plan import PlannedStep, plan


def print_plan(
    graph: Graph, form: str = "table", targets: Iterable[Artifact] | None = None, *, overwrite: bool = False
) -> None:
    steps = plan(graph, targets, overwrite=overwrite)
    if form == "json":
        click.echo(to_json([_record(step) for step in steps]))
    else:
        click.echo(_text(steps) if steps else "Everything is up to date.")
    for hint in held_out_hints(graph):
        say(hint)


def held_out_hints(graph: Graph) -> Iterator[str]:
    """Why a user may find no held-out results where they expect some."""
    project = graph.project
    states, rounds = States(), rounds_of(graph)
    closed = {one: why for one in rounds if (why := one.closed_by(states.made))}
    for (name, number, why), group in grouped(
        closed, lambda one: (one.lock.system, one.lock.round, closed[one])
    ).items():
        names = ", ".join(one.system.questions.benchmark for one in group)
        yield f"Round {number} of {name} is closed on {names}: {why}. It is kept, and not run again."
    if elsewhere := {one.lock.hash for one in rounds if one not in closed and one.ran_elsewhere()}:
        yield (
            f"Rounds that ran elsewhere: {len(elsewhere)}. Their scores come from splits/. "
            "`membench run --overwrite` would run them here, and count each as a look."
        )
    locked = {system.questions.benchmark for system in graph.systems if system.round}
    waiting = [name for name in project.benchmarks if "heldout" in project.splits(name) and name not in locked]
    if waiting and project.systems:
        yield f"No lock covers the held-out split of {', '.join(waiting)}. When tuning is done, run `membench lock`."


def _record(step: PlannedStep) -> dict[str, Any]:
    fields = ("calls", "cached", "input_tokens", "output_tokens", "cost")
    return {
        "asset": step.artifact.name,
        "benchmark": step.artifact.benchmark,
        "why": step.why,
        "note": step.artifact.note(),
        **{field: step.estimate and getattr(step.estimate, field) for field in fields},
        "upper_bound": not step.exact,
    }


def _text(steps: Sequence[PlannedStep]) -> str:
    rows = [
        [
            step.artifact.benchmark or "",
            step.artifact.name,
            "; ".join(filter(None, (step.why, step.artifact.note()))),
            *_amounts(step),
        ]
        for step in steps
    ]
    total = sum((step.estimate for step in steps if step.estimate), Estimate())
    bound = "at most " if any(step.estimate and step.estimate.calls and not step.exact for step in steps) else ""
    lines = [
        render(
            [Table("", ["benchmark", "asset", "why", "calls", "cached", "input tokens", "cost"], rows, keys=3)], "table"
        ),
        f"Steps: {len(steps):,}. Model calls: {bound}{total.calls:,}, with {total.input_tokens:,} input tokens "
        f"and up to {total.output_tokens:,} output tokens. Cost: {_dollars(total.cost, 'up to ')}.",
    ]
    if any(step.estimate is None for step in steps):
        lines.append("That leaves out the steps marked ?, whose systems make calls that cannot be foreseen.")
    return "\n".join(lines)


def _amounts(step: PlannedStep) -> list[str]:
    estimate, bound = step.estimate, "" if step.exact else "<= "
    if estimate is None:
        return ["?"] * 4
    if not (estimate.calls or estimate.cached):
        return [""] * 4
    cost = _dollars(estimate.cost, "<= ")
    return [f"{bound}{estimate.calls:,}", f"{estimate.cached:,}", f"{bound}{estimate.input_tokens:,}", cost]


def _dollars(cost: float | None, bound: str) -> str:
    return "unknown" if cost is None else f"{bound}${cost:,.{2 if cost >= 0.1 else 4}f}" if cost else "$0"
