"""Works out what a run would do, and what it would cost, without calling a model."""

from collections.abc import Iterable
from dataclasses import dataclass

from membench_assets.assets.graph import Graph
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.planning import open_planning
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
    with open_planning(graph.workspace, states, overwrite=overwrite) as planning:
        return [
            PlannedStep(
                artifact,
                states[artifact].due or "asked again",
                artifact.estimate(planning),
                exact=not artifact.OPEN_ENDED and all(planning.ready(parent) for parent in artifact.parents),
            )
            for artifact in graph.due(states, targets, overwrite=overwrite)
        ]
