from pathlib import Path

import click


@click.command()
@click.argument("bundle", type=click.Path(path_type=Path))
def command(bundle: Path) -> None:
    """Take over a bundle's results and replies, to go on from there.

    Run it in a clone of the project that exported BUNDLE. It calls no model, and leaves what differs for `membench
    run`. The results then count as yours, so restore only a bundle that you trust.
    """
    from membench_assets.config import Workspace
    from membench_assets.progress import say
    from membench_assets.reporting.formats import plural
    from membench_assets.workflows.restoring import restore

    done = restore(Workspace.find(), bundle)
    for artifact, why in done.left.items():
        say(f"Left for `membench run`, with all below it: {artifact} ({why}).")
    click.echo(f"Restored {plural(len(done.taken), 'result')}, and added {done.replies:,} to the cached replies.")
