from typing import Any

import click

from membench_assets.cli.one_liners.flags import running_flags, scoring_flags


@click.command()
@click.option("--proxy", "urls", multiple=True, required=True, metavar="URL", help="A server to test. Repeatable.")
@click.option("--name", "names", multiple=True, help="The name of each --proxy, in order.  [default: its host]")
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    required=True,
    metavar="NAME|FILE",
    help="A benchmark, such as hotpotqa or mmlu:anatomy, or a JSONL, JSON or CSV file. Repeatable.",
)
@click.option("-n", "count", type=click.IntRange(1), help="Only the first N questions of each dataset.")
@click.option("--model", default="gpt-4", show_default=True, help="The model to ask each proxy for.")
@click.option(
    "--max-workers", type=click.IntRange(1), default=1, show_default=True, help="Calls at a time to each server."
)
@scoring_flags
@running_flags("bench")
def command(output: Any, score_field: str | None, threshold: float | None, **flags: Any) -> None:
    """Measure whether OpenAI-compatible proxies help, and what they save.

    Each proxy gets every question with its whole context, and OPENAI_API_KEY if that is set. Compression comes from
    the usage that it reports. Replies are cached by URL, so use --overwrite after a proxy has changed.

    \b
    membench bench --proxy http://127.0.0.1:7878 --name mine --dataset hotpotqa -n 50
    """
    from membench_assets.adhoc.one_line import bench_config
    from membench_assets.cli.one_liners.runs import run
    from membench_assets.cli.one_liners.scores import ScorePrinter

    run(bench_config, ScorePrinter(output, score_field, threshold).show, **flags)
