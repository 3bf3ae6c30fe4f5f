from functools import partial
from typing import Any

import click

from membench_assets.cli.one_liners.flags import running_flags, scoring_flags


@click.command()
@click.option(
    "--system",
    "systems",
    multiple=True,
    required=True,
    metavar="NAME",
    help="A built-in system, such as naive, embedding, hybrid or rlm, or your MODULE:CLASS. Repeatable.",
)
@click.option("--relay", metavar="URL", help="The OpenAI-compatible server of the model that answers.")
@click.option("--model", help="The model that answers.  [default with --relay: haiku]")
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    default=["locomo"],
    show_default=True,
    metavar="NAME|FILE",
    help="A benchmark, such as longmemeval or beam-100k, or a file. Repeatable.",
)
@click.option("-n", "count", type=click.IntRange(1), help="Only the first N histories of each dataset.")
@click.option("--qa-types", multiple=True, metavar="LIST", help="Only these question types: temporal,multi_hop.")
@click.option("--budget-tokens", type=click.IntRange(1), help="Hold every system's context to this many tokens.")
@click.option("--max-workers", type=click.IntRange(1), help="Calls at a time to each server.  [default: 8]")
@scoring_flags
@running_flags("memory")
def command(output: Any, score_field: str | None, threshold: float | None, **flags: Any) -> None:
    """Compare memory systems on a benchmark.

    With neither --relay nor --model, no question is answered and only evidence recall is scored.

    \b
    membench memory --system naive --system rlm --relay http://127.0.0.1:8080 --model my-model -n 1
    """
    from membench_assets.adhoc.one_line import memory_config
    from membench_assets.cli.one_liners.runs import run
    from membench_assets.cli.one_liners.scores import ScorePrinter

    run(partial(memory_config, flags["cache_dir"]), ScorePrinter(output, score_field, threshold).show, **flags)
