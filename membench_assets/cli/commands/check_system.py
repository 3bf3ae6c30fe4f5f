from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from membench_assets.registry import check_known

if TYPE_CHECKING:
    from membench_assets.stages.checkup import CheckResult


@click.command()
@click.argument("name", metavar="SYSTEM")
def command(name: str) -> None:
    """Try a system on small made-up histories, before a benchmark.

    SYSTEM is a name in the config, or a class as `my_module:MyMemory`. Exits with 1 if a check fails. One that could
    not have failed is skipped.

    \b
    items        takes an empty history, and every kind of item with no date
    isolation    no fact passes between cases, and no case loses its own
    dates        recalls carry the history's dates, not the clock's
    budget       a planted fact is recalled within 100 tokens
    determinism  recalls are the same twice, in another order and in a new process
    saving       a loaded memory recalls as the saved one did

    An imported ranking is checked for its ids, its coverage of a split, and the budget. That counts no look.
    """
    from membench_assets.assets.imports import read_imports
    from membench_assets.assets.project import Project
    from membench_assets.config import Workspace, blaming
    from membench_assets.llm import ModelClient
    from membench_assets.stages.checkup import check_system
    from membench_assets.systems import create_system
    from membench_assets.systems.base import Services
    from membench_assets.workflows.checking import check_import
    from membench_assets.workflows.loading import load_graph

    workspace = Workspace.find()
    if ":" in name:
        with blaming(kind="SYSTEM"):
            system = create_system(name, {})
    else:
        project = Project(workspace)
        check_known("system", [*project.systems, *read_imports(project)], name)
        if name not in project.systems:
            return _report(check_import(load_graph(workspace), name))
        system = project.systems[name]

    with ModelClient(workspace) as calls:
        return _report(check_system(system, Services(workspace, calls)))


def _report(findings: Iterable["CheckResult"]) -> None:
    from membench_assets.reporting.text import one_line

    failed = False
    for finding in findings:
        click.echo(f"{finding.outcome}  {finding.check:<11}  {one_line(finding.detail)}")
        failed |= finding.outcome == "fail"
    if failed:
        raise click.exceptions.Exit(1)
