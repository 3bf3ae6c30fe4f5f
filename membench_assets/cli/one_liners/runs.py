"""Saves, plans or runs a generated config."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from membench_assets.adhoc.held_out import note_held_out
from membench_assets.adhoc.one_off import alone_in
from membench_assets.assets.gather import gather
from membench_assets.assets.graph import Graph
from membench_assets.cli.one_liners.flags import RunFlags
from membench_assets.cli.plans import print_plan
from membench_assets.config import Workspace
from membench_assets.config.generated import config_text, generated_project
from membench_assets.defs import materialize
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.reporting.results import Results
from membench_assets.store.files import write_text
from membench_assets.workflows.loading import load_graph
from membench_assets.workflows.refresh import refresh


def run(config: Mapping[str, Any], running: RunFlags, show: Callable[[Graph, Results], None]) -> None:
    """What there is gets shown even if something is left undone, which then ends the command with an error."""
    if running.save_config:
        _save(config, running.save_config.expanduser())
    with alone_in(running.cache_dir):
        if running.dry_run:
            _plan(config, running)
            return
        graph = load_graph(generated_project(config, running.cache_dir))
        note_held_out(graph, look=True)
        launch = Launch(running.overwrite, running.max_calls, running.max_cost)
        undone = refresh(graph, materialize, launch)
        results = gather(graph, States())
        undone += [f"No question of {one.benchmark} fits these flags." for one in results.splits if not one.gold]
        if not running.overwrite:
            _say_reused(graph, launch)
        if any(split.gold and split.entries for split in results.splits):
            try:
                show(graph, results)
            except MembenchError as error:
                undone.append(str(error))
            say(f"Results, and the report: {graph.workspace.results}")
    if undone:
        raise click.ClickException("\n".join(undone))


def _save(config: Mapping[str, Any], path: Path) -> None:
    path, text = Workspace(path).config if path.is_dir() else path, config_text(config)
    if path.exists() and path.read_bytes() != text.encode():
        raise MembenchError(f"--save-config: {path} holds something else. Remove it, or name another file.")
    write_text(path, text)
    say(f"The config is in {path}.")


def _plan(config: Mapping[str, Any], running: RunFlags) -> None:
    """The last run's config is put back, so that its results stay up to date."""
    file = Workspace(running.cache_dir.expanduser()).config
    earlier = file.read_bytes() if file.exists() else None
    try:
        graph = load_graph(generated_project(config, running.cache_dir))
        note_held_out(graph, look=False)
        print_plan(graph, overwrite=running.overwrite)
    finally:
        if earlier is not None:
            file.write_bytes(earlier)


def _say_reused(graph: Graph, launch: Launch) -> None:
    """A proxy can change behind its URL, and nothing in the cache would show it."""
    states = States()
    for system in graph.systems:
        for reader in (one for one in system.readers if one.proxy and states[one.answers].usable):
            usage, outcome = reader.answers.usage(), launch.outcomes.get(reader.answers)
            replies = sum(row.calls + row.reused for row in usage)
            if reused := sum(row.reused for row in usage) if outcome and outcome.why else replies:
                say(
                    f"Reused {reused:,} of {replies:,} replies of {reader.reader} on {system.questions.benchmark} "
                    "from the cache. If the proxy has changed since, pass --overwrite."
                )
