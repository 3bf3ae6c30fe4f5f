import click


@click.command()
@click.argument("systems", nargs=-1)
def command(systems: tuple[str, ...]) -> None:
    """Start a held-out round for SYSTEMS, or for all.

    A lock freezes a system, its readers and their prompts. `membench run` then scores it on the held-out split.
    """
    from membench_assets.progress import say
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.locking import lock_systems

    graph = load_graph()
    locks = lock_systems(graph, systems)
    for lock, new in locks:
        state = "locked" if new else "unchanged"
        click.echo(f"{lock.system}: round {lock.round}, {state} ({graph.workspace.shown(lock.path(graph.workspace))})")
    if any(new for _, new in locks):
        say("Run `membench run` to score the round on the held-out split, and commit splits/.")
