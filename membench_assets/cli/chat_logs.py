"""What `chats` and `draft` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from membench_assets.cli.options import together
from membench_assets.progress import say


def log_flags(output: str) -> Callable[[Any], Any]:
    return together(
        click.argument("logs", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)),
        click.option(
            "-o",
            "--output",
            type=click.Path(dir_okay=False, path_type=Path),
            default=output,
            show_default=True,
            help="The file to write, for `format: json`.",
        ),
        click.option(
            "--group-by",
            metavar="FIELD",
            help="The field that says whose an OpenAI-style line is.  [default: case_id, case, user_id or user]",
        ),
        click.option(
            "--sessions",
            type=click.IntRange(1),
            metavar="N",
            help="Cut each person's history into cases of N conversations.",
        ),
    )


def say_if_one_case(cases: int) -> None:
    if cases == 1:
        say("A split, and an interval over histories, need several cases. --sessions N cuts chat logs into several.")
