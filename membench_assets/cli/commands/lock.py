import click


@click.command()
@click.argument("systems", nargs=-1)
@click.option("--force", is_flag=True, help="Lock despite missing or failed tuning results. The lock records that.")
def command(systems: tuple[str, ...], force: bool) -> None:
    """Start a held-out round for SYSTEMS, or for all.

    A lock freezes a system's code, its readers, their prompts and the data.
    `membench run` then scores it on the held-out split.
    """
    from membench_assets.progress import say
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.locking import is_in_no_commit, lock_systems

    graph = load_graph()
    locks = lock_systems(graph, systems, force=force)
    for lock, new in locks:
        state = "locked" if new else "unchanged"
        click.echo(f"{lock.system}: round {lock.round}, {state} ({graph.workspace.shown(lock.path(graph.workspace))})")
    for lock in (lock for lock, new in locks if new and is_in_no_commit(graph, lock)):
        say(f"warning: the code of {lock.system} is in no git commit. Commit it before you edit it.")
    if any(new for _, new in locks):
        say("Run `membench run` to score the round on the held-out split, and commit splits/.")
