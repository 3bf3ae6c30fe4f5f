"""Plans, runs and reports on the project that `membench niah` generates."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from membench_assets.assets.gather import gather
from membench_assets.assets.graph import Graph
from membench_assets.cli.plans import print_plan
from membench_assets.cli.tables import say_missing
from membench_assets.config import Workspace
from membench_assets.config.generated import generated_project
from membench_assets.defs import materialize
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.reporting.needles import chapter
from membench_assets.reporting.text import render
from membench_assets.workflows.loading import load_graph
from membench_assets.workflows.refresh import refresh, silent


def plan(config: Mapping[str, Any], folder: Path) -> None:
    """The config of an earlier run is put back, so that its results stay up to date."""
    file = Workspace(folder.expanduser()).config
    earlier = file.read_bytes() if file.exists() else None
    workspace = generated_project(config, folder)
    try:
        print_plan(load_graph(workspace))
    finally:
        if earlier is not None:
            file.write_bytes(earlier)


def run(config: Mapping[str, Any], folder: Path, launch: Launch) -> None:
    graph = load_graph(generated_project(config, folder))
    _show(graph, refresh(graph, materialize, launch))


def report(folder: Path) -> None:
    """Builds the tables alone: answers that are missing or left to retry stay so."""
    if not Workspace(folder.expanduser()).results.is_dir():
        raise MembenchError(f"{folder} holds no results. Run `membench niah` first, or name its --results-dir.")
    graph = load_graph(folder)
    _show(graph, refresh(graph, materialize, only=lambda artifact: artifact.ACCEPTS_OUTDATED_PARENTS, log=silent))


def _show(graph: Graph, undone: Sequence[str]) -> None:
    results = gather(graph, States())
    if tables := [table for split in results.splits for table in chapter.tables(split)]:
        click.echo(render(tables, "table"))
        say(f"Report: {graph.workspace.results / 'report.html'}. JSON, CSV and PNG are in the folders beside it.")
    if undone:
        raise click.ClickException("\n".join(undone))
    say_missing(results.missing)
