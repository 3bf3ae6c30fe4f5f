import click


@click.command()
@click.option("--steps", type=click.IntRange(1), default=1, show_default=True, help="How many to run at a time.")
def command(steps: int) -> None:
    """Run steps for a cluster.

    It takes them from the Redis server in MEMBENCH_BROKER_URL.
    """
    from membench_assets.config import Workspace
    from membench_assets.defs.worker import serve

    serve(Workspace.find(), steps)
