"""Works out what a run would do, and what it would cost, without calling a model."""

from collections.abc import Iterable
from dataclasses import dataclass

from membench_assets.assets.graph import Graph
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.planning import Planning, open_planning
from membench_assets.engine.state import States
from membench_assets.llm import Estimate


@dataclass(frozen=True)
class PlannedStep:
    artifact: Artifact
    why: str
    estimate: Estimate | None
    exact: bool  # its prompts exist already; otherwise the estimate is an upper bound


def plan(graph: Graph, targets: Iterable[Artifact] | None = None, *, overwrite: bool = False) -> list[PlannedStep]:
    states = States()
    overwrite = overwrite and not graph.overwrite_was_cut_short(states)
    states = States(overwrite=True) if overwrite else states
    with open_planning(graph.workspace, states, overwrite=overwrite) as planning:
        return [_planned(artifact, planning) for artifact in graph.due(states, targets, overwrite=overwrite)]


def _planned(artifact: Artifact, planning: Planning) -> PlannedStep:
    with planning.of(artifact) as own:
        estimate = artifact.estimate(own)
    exact = not artifact.OPEN_ENDED and all(planning.ready(parent) for parent in artifact.parents)
    return PlannedStep(artifact, planning.states[artifact].due or "asked again", estimate, exact)
