import click


@click.command()
@click.option("--downloads", is_flag=True, help="Also the downloaded datasets.")
@click.option("--vectors", is_flag=True, help="Also the cache of embeddings.")
@click.option("--environments", is_flag=True, help="Also the environments that `requires` built.")
@click.option("--history", is_flag=True, help="Also Dagster's history of runs.")
@click.option("--replies", is_flag=True, help="Also the model replies that you paid for.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def command(dry_run: bool, yes: bool, **also: bool) -> None:
    """Free space. It says what it would drop, and asks first.

    With no flag, that is half-written files, results that the config no longer has, and unused memories that cost
    nothing to make again. Splits, locks, the ledger, trials and held-out results always stay.
    """
    from rich.filesize import decimal

    from membench_assets.workflows.cleaning import find_removable
    from membench_assets.workflows.loading import load_graph

    graph = load_graph()
    removables = find_removable(graph, {name for name, chosen in also.items() if chosen})
    if not removables:
        click.echo("There is nothing to drop.")
        return
    total = decimal(sum(removable.size for removable in removables))
    for removable in removables:
        click.echo(f"{decimal(removable.size):>10}  {removable.what}")
        for place in dict.fromkeys(path if path.is_dir() else path.parent for path in removable.paths):
            click.echo(f"{'':>14}{graph.workspace.shown(place)}")
    if not dry_run and (yes or click.confirm(f"Drop these {total}?", err=True, abort=True)):
        for removable in removables:
            removable.remove()
        click.echo(f"Freed {total}.")
