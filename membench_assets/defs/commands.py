"""`membench run`, for the command line and the Python API. It imports Dagster only if there is work."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from membench_assets.assets.leaderboard import leaderboard_rows
from membench_assets.defs import materialize
from membench_assets.engine.steps import Launch
from membench_assets.errors import raise_if_any
from membench_assets.llm.retirements import retirement_warnings
from membench_assets.progress import say
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.workflows.plan import held_out_hints
from membench_assets.workflows.refresh import refresh, run_unrecorded
from membench_assets.workflows.selection import Selection


def run_selection(
    project: Path | None, selection: Selection, launch: Launch, show: Callable[[list[LeaderboardRow]], object]
) -> None:
    """Build what is due, `show` the rows as soon as there are any, and then raise if work is left."""
    graph = selection.graph(project)
    wanted = selection.artifacts(graph, overwrite=launch.overwrite)
    for warning in retirement_warnings(graph.project.file.data):
        say(warning)

    @cache
    def show_once() -> None:
        failed = {artifact.benchmark for artifact in launch.errors if artifact.ACCEPTS_OUTDATED_PARENTS}
        benchmarks = [name for name in graph.project.narrowed(selection.benchmarks or None) if name not in failed]
        # Other systems stay in the table, to compare with.
        if rows := [row for row in leaderboard_rows(graph, benchmarks) if selection.split in (None, row.split)]:
            show(rows)

    # A smoke test's results are not the assets', so Dagster's history does not get them.
    runner = run_unrecorded if graph.limit else partial(materialize, after_an_edit=show_once)
    undone = refresh(graph, runner, launch, only=wanted.__contains__)
    show_once()
    for hint in held_out_hints(graph) if selection.is_whole or selection.split == "heldout" else ():
        say(hint)
    raise_if_any(undone)
