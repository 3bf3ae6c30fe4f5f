import click

from membench_assets.registry import check_known


@click.command()
@click.argument("name", metavar="SYSTEM")
def command(name: str) -> None:
    """Try a system for isolation between cases, dates, budgets and determinism.

    SYSTEM is a name in the config, or a class as `my_module:MyMemory`. Exits with 1 if a check fails.
    """
    from membench_assets.assets.project import Project
    from membench_assets.config import Workspace, blaming
    from membench_assets.llm import ModelClient
    from membench_assets.reporting.text import one_line
    from membench_assets.stages.checkup import check_system
    from membench_assets.systems import create_system
    from membench_assets.systems.base import Services

    workspace = Workspace.find()
    if ":" in name:
        with blaming(kind="SYSTEM"):
            system = create_system(name, {})
    else:
        systems = Project(workspace).systems
        check_known("system", systems, name)
        system = systems[name]

    failed = False
    with ModelClient(workspace) as calls:
        for finding in check_system(system, Services(workspace, calls)):
            click.echo(f"{finding.outcome}  {finding.check:<11}  {one_line(finding.detail)}")
            failed |= finding.outcome == "fail"
    if failed:
        raise click.exceptions.Exit(1)
