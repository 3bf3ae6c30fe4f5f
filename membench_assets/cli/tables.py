"""What the commands that show results share."""

from collections.abc import Sequence
from typing import Literal

import click

from membench_assets.progress import say

Format = Literal["table", "md", "csv", "json"]

benchmarks = click.option("--benchmark", "benchmarks", multiple=True, metavar="NAME", help="Only this one; repeatable.")
split = click.option(
    "--split", type=click.Choice(["tuning", "heldout", "all"], case_sensitive=False), help="Only this split."
)
form = click.option(
    "--format", "form", type=click.Choice(["table", "md", "csv", "json"], case_sensitive=False), default="table"
)
heldout = click.option("--heldout", is_flag=True, help="Show held-out questions. The ledger records it as a look.")


def say_missing(missing: Sequence[str]) -> None:
    if missing:
        more = f" and {len(missing) - 1:,} more" if missing[1:] else ""
        say(f"Left out until `membench run`: {missing[0]}{more}.")
