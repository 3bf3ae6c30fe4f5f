from typing import Any

import click

from membench_assets.cli.one_liners.flags import RunFlags, running_flags, scoring_flags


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
def command(
    systems: tuple[str, ...],
    relay: str | None,
    model: str | None,
    datasets: tuple[str, ...],
    count: int | None,
    qa_types: tuple[str, ...],
    budget_tokens: int | None,
    max_workers: int | None,
    output: Any,
    score_field: str | None,
    threshold: float | None,
    judge_url: str | None,
    judge_model: str | None,
    columns: tuple[str, ...],
    **running: Any,
) -> None:
    """Compare memory systems on long conversations. Needs no config.

    With neither --relay nor --model, no question is answered and only evidence recall is scored.

    \b
    membench memory --system naive --system rlm --relay http://127.0.0.1:8080 --model my-model -n 1
    """
    from membench_assets.adhoc.one_off import read_keys
    from membench_assets.adhoc.shorthand import blaming, entry_name, first_histories, model_entry, name_of
    from membench_assets.cli.one_liners import configs, runs
    from membench_assets.cli.one_liners.scores import Scores

    read_keys()
    model = "haiku" if model is None and relay is not None else model
    with blaming("--model" if relay is None else "--relay"):
        reader = None if model is None else model_entry(model, relay, concurrency=max_workers)
    benchmarks = configs.benchmarks(datasets, columns, question_types=configs.listed(qa_types) or None)
    limits = {"recall": {"budget_tokens": budget_tokens}} if budget_tokens else {}
    config = {
        "benchmarks": {name: first_histories(entry, count) for name, entry in benchmarks.items()},
        "systems": {name: entry | limits for name, entry in configs.systems(systems, reader).items()},
        **({"readers": {entry_name(name_of(reader)): reader}} if reader else {}),
        **configs.judges(judge_url, judge_model, model, max_workers),
    }
    runs.run(config, RunFlags(**running), Scores(output, score_field, threshold).show)
