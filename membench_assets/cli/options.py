"""Options that several commands share."""

import math
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, Literal, get_args

import click

Format = Literal["table", "md", "csv", "json"]
FORMATS = get_args(Format)
Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    return lambda function: reduce(lambda inner, decorator: decorator(inner), reversed(decorators), function)


def finite(context: click.Context, option: click.Parameter, number: float | None) -> float | None:
    """The callback of a `FloatRange`, which by itself lets `nan` through."""
    if number is not None and not math.isfinite(number):
        raise click.BadParameter("expected a finite number")
    return number


def printed_as(*forms: str) -> Decorator:
    """`--format`, of which the first is the default."""
    choice = click.Choice(forms, case_sensitive=False)
    return click.option("--format", "form", type=choice, default=forms[0], show_default=True, help="What to print.")


def _only(name: str) -> Decorator:
    return click.option(f"--{name}", f"{name}s", multiple=True, metavar="NAME", help=f"Only this {name}. Repeatable.")


def generated_folder(flag: str, command: str) -> Callable[[Any], Any]:
    return click.option(
        flag,
        type=click.Path(file_okay=False, path_type=Path),
        default=f".membench/{command}",
        show_default=True,
        help="The folder for the generated project, with its cache and results.",
    )


dry_run = click.option("--dry-run", is_flag=True, help="List the calls, tokens and cost. Calls no model.")
overwrite = click.option("--overwrite", is_flag=True, help="Ask the models again, past the cache.")
max_calls = click.option("--max-calls", type=click.IntRange(0), help="Stop after this many model calls.")
max_cost = click.option(
    "--max-cost", type=click.FloatRange(0), callback=finite, metavar="USD", help="Stop before spending more than this."
)
columns = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="FIELD=NAME",
    help="For any JSON or CSV: the column of the `id` (or `question`), `answer`, `grade` or `ranking`. Repeatable.",
)
benchmarks = _only("benchmark")
split = click.option(
    "--split", type=click.Choice(["tuning", "heldout", "all"], case_sensitive=False), help="Only this split."
)
form = printed_as(*FORMATS)
heldout = click.option("--heldout", is_flag=True, help="Show held-out questions. The ledger records it as a look.")
systems = _only("system")
selection = together(  # the fields of a `Selection`
    systems,
    benchmarks,
    split,
    _only("reader"),
    click.option(
        "--limit",
        type=click.IntRange(1),
        metavar="N",
        help="A smoke test on each benchmark's first N questions. A later run reuses its calls.",
    ),
)
