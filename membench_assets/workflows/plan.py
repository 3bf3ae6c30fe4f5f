"""What a run would do, and what it would cost. No model is called and no artifact is written."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from membench_assets.assets.datasets import Questions
from membench_assets.assets.graph import Graph
from membench_assets.assets.rounds import Round
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.planning import Planning, open_planning
from membench_assets.engine.state import States
from membench_assets.llm import Estimate


@dataclass(frozen=True)
class PlannedStep:
    artifact: Artifact
    why: str
    estimate: Estimate | None  # None where a system's own calls cannot be foreseen
    exact: bool  # or else an upper bound: what the calls hold is not known until the parents have run


def plan(graph: Graph, targets: Iterable[Artifact] | None = None, *, overwrite: bool = False) -> list[PlannedStep]:
    overwrite = overwrite and not graph.overwrite_was_cut_short()
    states = States(overwrite=overwrite)
    due = graph.due(states, targets, overwrite=overwrite)
    with open_planning(graph.workspace, states, overwrite=overwrite) as planning:
        # An edit of the data may close a round as soon as its questions are built, and then nothing of it runs.
        version_of = cache(Questions.version_in)
        for held in {artifact.keeper for artifact in due if isinstance(artifact.keeper, Round)}:
            held.coming_data = version_of(held.system.questions, planning)
        then = States(overwrite=overwrite)
        return [_planned(artifact, planning) for artifact in due if not then[artifact].lost]


def _planned(artifact: Artifact, planning: Planning) -> PlannedStep:
    with planning.of(artifact) as own:
        estimate = artifact.estimate(own)
    exact = not artifact.OPEN_ENDED and all(planning.ready(parent) for parent in artifact.parents)
    return PlannedStep(artifact, planning.states[artifact].due or "asked again", estimate, exact)
