"""What a run would do, and what it would cost. No model is called and no artifact is written."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from msgspec import Struct

from membench_assets.assets.datasets import Questions
from membench_assets.assets.graph import Graph
from membench_assets.assets.rounds import Round, rounds_of
from membench_assets.batching import grouped
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.planning import Planning, open_planning
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError, raise_if_any
from membench_assets.llm import Estimate
from membench_assets.llm.spending import dollars
from membench_assets.reporting.formats import ESTIMATED_PRICE
from membench_assets.reporting.text import Table, escape_markdown, render


@dataclass(frozen=True)
class PlannedStep:
    artifact: Artifact
    why: str
    estimate: Estimate | None  # None where a system's own calls cannot be foreseen
    exact: bool  # or else an upper bound: what the calls hold is not known until the parents have run
    note: str | None = None


class StepRecord(Struct, frozen=True):
    """A planned step, for programs. Its amounts are null where they cannot be foreseen."""

    asset: str
    benchmark: str | None
    why: str
    note: str | None
    calls: int | None
    cached: int | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    estimated_price: bool | None
    upper_bound: bool


def plan(
    graph: Graph,
    targets: Iterable[Artifact] | None = None,
    *,
    overwrite: bool = False,
    only: Callable[[Artifact], bool] = lambda _: True,
) -> list[PlannedStep]:
    overwrite = overwrite and not graph.overwrite_was_cut_short()
    states = States(overwrite=overwrite)
    due = list(filter(only, graph.due(states, targets, overwrite=overwrite)))
    with open_planning(graph.workspace, states, overwrite=overwrite) as planning:
        # An edit of the data may close a round as soon as its questions are built, and then nothing of it runs.
        version_of = cache(Questions.version_in)
        for held in {artifact.keeper for artifact in due if isinstance(artifact.keeper, Round)}:
            held.coming_data = version_of(held.system.questions, planning)
        then = States(overwrite=overwrite)
        return [_planned(artifact, planning) for artifact in due if not then[artifact].lost]


def step_record(step: PlannedStep) -> StepRecord:
    fields = ("calls", "cached", "input_tokens", "output_tokens", "cost", "estimated_price")
    amounts: dict[str, Any] = {field: step.estimate and getattr(step.estimate, field) for field in fields}
    artifact = step.artifact
    return StepRecord(artifact.name, artifact.benchmark, step.why, step.note, **amounts, upper_bound=not step.exact)


def _planned(artifact: Artifact, planning: Planning) -> PlannedStep:
    with planning.of(artifact) as own:
        estimate, note = artifact.estimate(own), artifact.note(own)
    exact = not artifact.OPEN_ENDED and all(planning.ready(parent) for parent in artifact.parents)
    return PlannedStep(artifact, planning.states[artifact].due or "asked again", estimate, exact, note)


def check_steps(steps: Iterable[PlannedStep]) -> None:
    """Raise if any of them is sure to fail on this machine, so that no run finds out after it has paid for others."""
    failing = {}
    for step in steps:
        try:
            step.artifact.check()
        except MembenchError as error:
            failing[step.artifact] = str(error)
    by_cause = grouped(failing, failing.__getitem__)
    raise_if_any([f"{first} would fail: {cause}" for cause, (first, *_) in by_cause.items()])


def held_out_hints(graph: Graph) -> Iterator[str]:
    """Why a user may find no held-out results where they expect some."""
    if graph.limit:
        return
    project = graph.project
    states, rounds = States(), rounds_of(graph)
    closed = {one: why for one in rounds if (why := one.closed_by(states.made))}
    for (name, number, why), group in grouped(
        closed, lambda one: (one.lock.system, one.lock.round, closed[one])
    ).items():
        names = ", ".join(one.system.questions.benchmark for one in group)
        is_last = all(one.lock.round <= number for one in rounds if one.lock.system == name)
        way_on = " Undo the change to open it, or start the next with `membench lock`." * is_last
        yield f"Round {number} of {name} is closed on {names}: {why}. Any scores stay, and it does not run.{way_on}"
    if elsewhere := {one.lock.hash for one in rounds if one not in closed and one.ran_elsewhere()}:
        yield (
            f"Rounds that ran elsewhere: {len(elsewhere)}. Their scores come from splits/. "
            "`membench run --overwrite` would run them here, and count each as a look."
        )
    locked = {system.questions.benchmark for system in graph.systems if system.round}
    waiting = [name for name in project.benchmarks if "heldout" in project.splits(name) and name not in locked]
    if waiting and project.systems:
        yield f"No lock covers the held-out split of {', '.join(waiting)}. When tuning is done, run `membench lock`."


def total_of(steps: Iterable[PlannedStep]) -> Estimate:
    return sum((step.estimate for step in steps if step.estimate), Estimate())


def plan_text(steps: Sequence[PlannedStep], form: str) -> str:
    """A table of the steps, as `md` or for the terminal, and their totals."""
    if not steps:
        return plan_summary(steps)
    rows = [
        [
            step.artifact.benchmark or "",
            step.artifact.name,
            *_amounts(step),
            "; ".join(filter(None, (step.why, step.note))),
        ]
        for step in steps
    ]
    header = ["benchmark", "asset", "calls", "cached", "input tokens", "cost", "why"]
    table = Table("", header, rows, keys=2, remarks=True)
    if form == "md":
        return f"{escape_markdown(plan_summary(steps))}\n\n{render([table], form)}"
    return f"{render([table], form)}\n{plan_summary(steps)}"


def plan_summary(steps: Sequence[PlannedStep]) -> str:
    if not steps:
        return "Everything is up to date."
    total = total_of(steps)
    bound = "at most " if any(step.estimate and step.estimate.calls and not step.exact for step in steps) else ""
    cost = dollars(total.cost, "up to ", total.estimated_price)
    lines = [
        f"Steps: {len(steps):,}. Model calls: {bound}{total.calls:,}, with {total.input_tokens:,} input tokens "
        f"and up to {total.output_tokens:,} output tokens. Cost: {cost}.",
    ]
    if total.estimated_price:
        lines.append(ESTIMATED_PRICE)
    if any(step.estimate is None for step in steps):
        lines.append("That leaves out the steps marked ?, whose systems make calls that cannot be foreseen.")
    return "\n".join(lines)


def _amounts(step: PlannedStep) -> list[str]:
    estimate, bound = step.estimate, "" if step.exact else "<= "
    if estimate is None:
        return ["?"] * 4
    if not (estimate.calls or estimate.cached):
        return [""] * 4
    cost = dollars(estimate.cost, "<= ", estimate.estimated_price)
    return [f"{bound}{estimate.calls:,}", f"{estimate.cached:,}", f"{bound}{estimate.input_tokens:,}", cost]
