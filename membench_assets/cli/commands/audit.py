import click


@click.command()
def command() -> None:
    """Check that the held-out split stayed held out.

    It also writes the checks and the ledger to data/results/audit.md. Exits with 1 on a violation. Soft leaks and
    past contamination are warnings.
    """
    from membench_assets.assets.audit import PAGE, publish_audit
    from membench_assets.config import Workspace
    from membench_assets.defs import materialize
    from membench_assets.engine.state import States
    from membench_assets.errors import raise_if_any
    from membench_assets.progress import say
    from membench_assets.reporting.text import render
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.refresh import refresh

    workspace = Workspace.find()
    (workspace.results / PAGE).unlink(missing_ok=True)  # a damaged ledger stops the graph from loading
    graph = load_graph(workspace)
    # On a fresh clone there would be nothing to hold the splits and prompts against.
    datasets = graph.datasets.values() if graph.project.is_split else ()
    if graph.due(States(), datasets):
        raise_if_any(refresh(graph, materialize, targets=datasets))
    found = publish_audit(graph)
    section = found.section()
    click.echo(f"{render(section.tables, 'table')}\n\n{section.text}")
    say(f"Wrote {graph.workspace.shown(graph.workspace.results / PAGE)}.")
    if found.violated:
        raise click.exceptions.Exit(1)
