"""Runs a generated project in Dagster, for the commands that make one."""

from collections.abc import Callable
from pathlib import Path

from membench_assets.adhoc.project import Config, open_project
from membench_assets.assets.gather import gather
from membench_assets.assets.graph import Graph
from membench_assets.defs import materialize
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch
from membench_assets.errors import MembenchError
from membench_assets.reporting.results import Results
from membench_assets.workflows.refresh import refresh, silent

Show = Callable[[Graph, Results], None]


def run_project(folder: Path, config: Config | None, launch: Launch, show: Show) -> Results:
    """Bring the project up to date, `show` what results there are, and then raise if work is left.

    With no `config`, only the last run's tables are built: answers that are missing or left to retry stay so.
    """
    with open_project(folder, config) as graph:
        if config is None:
            undone = refresh(graph, materialize, only=lambda artifact: artifact.ACCEPTS_OUTDATED_PARENTS, log=silent)
        else:
            undone = refresh(graph, materialize, launch)
        results = gather(graph, States())
        undone += [f"No question of {one.benchmark} fits these flags." for one in results.splits if not one.gold]
        if any(split.gold and split.entries for split in results.splits):
            try:
                show(graph, results)
            except MembenchError as error:
                undone.append(str(error))
    if undone:
        raise MembenchError("\n".join(undone))
    return results
