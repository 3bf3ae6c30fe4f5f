"""Finds what is outdated, runs it, and says what is left."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext

from membench_assets.assets.gaps import cap_reached, explain, gaps_of
from membench_assets.assets.graph import Graph
from membench_assets.engine.artifact import Artifact, RowsArtifact
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch, run_step
from membench_assets.progress import say
from membench_assets.store.overwrites import begin_overwrite
from membench_assets.types import Status
from membench_assets.workflows.building import Building
from membench_assets.workflows.unscored import unscored

# Builds the artifacts, and notes in the launch what became of each: `defs.materialize`, or `run_here`.
Runner = Callable[[Graph, Sequence[Artifact], Launch], None]


def refresh(
    graph: Graph,
    runner: Runner,
    launch: Launch | None = None,
    *,
    targets: Iterable[Artifact] | None = None,
    only: Callable[[Artifact], bool] = lambda _: True,
    log: Callable[[str], None] = say,
) -> list[str]:
    """Build what is due among `targets` and their ancestors, or else everywhere.

    Returns one message for each cause of something left undone.
    """
    launch = launch or Launch()
    if launch.overwrite and graph.overwrite_was_cut_short():
        log("An earlier --overwrite was cut short. This run goes on with it.")
        launch.overwrite = False
    states = States(overwrite=launch.overwrite)
    judged = list(filter(only, graph.artifacts)) if targets is None else []  # a part of a project need score nothing
    due = list(filter(only, graph.due(states, targets, overwrite=launch.overwrite)))
    if not due:
        log("Everything is up to date.")
        return unscored(judged, launch)
    log(f"Steps to run: {len(due):,}.")
    for artifact in due if launch.overwrite else ():
        if artifact.asks_again:  # noted now, since this run may end before it reaches the step
            begin_overwrite(artifact.output, launch.id)
    runner(graph, due, launch)
    usage = launch.usage()
    log(f"Model calls: {sum(row.calls for row in usage):,} made, {sum(row.reused for row in usage):,} reused.")
    return left_undone(due, launch) or unscored(judged, launch)


def silent(_: str) -> None:
    """The `log` of a caller that reports in its own words."""


def run_here(_: Graph, artifacts: Sequence[Artifact], launch: Launch) -> None:
    """Build one after another, without Dagster. A step's error is raised."""
    for artifact in artifacts:
        launch.outcomes[artifact] = run_step(artifact, launch, nullcontext)


def run_unrecorded(graph: Graph, artifacts: Sequence[Artifact], launch: Launch) -> None:
    """Build as `defs.materialize` does, without Dagster."""
    with Building(graph, artifacts, launch, nullcontext) as building:
        building.finish(lambda _: None)


def left_undone(due: Sequence[Artifact], launch: Launch) -> list[str]:
    found = list(dict.fromkeys(launch.errors.values()))
    if skipped := [artifact for artifact in due if artifact not in launch.outcomes and artifact not in launch.errors]:
        found.append(f"Steps that did not run because of that: {len(skipped):,}.")
    not_asked = 0
    for artifact, outcome in launch.outcomes.items():
        if not outcome.manifest:
            continue
        capped = outcome.manifest.gaps.get(Status.NOT_ASKED, 0)
        not_asked += capped
        if (failed := outcome.manifest.retry - capped) > 0:
            why = explain(artifact, gaps_of(artifact, outcome.manifest), reveal=launch.reveal)
            see = (
                f" See {artifact.workspace.shown(artifact.errors_path)}." if isinstance(artifact, RowsArtifact) else ""
            )
            found.append(f"{artifact}: {failed:,} left for the next run to retry. {why}{see}")
    if not_asked:
        found.append(cap_reached(not_asked))
    return found
