from functools import partial
from pathlib import Path
from typing import Any

import click

from membench_assets.cli.one_liners.flags import running_flags


@click.command()
@click.option("--model", required=True, help="A model of the OpenAI-compatible server in .env, or PROVIDER:NAME.")
@click.option("--category", "categories", multiple=True, metavar="LIST", help="Only these: 1 to 5, or their names.")
@click.option("--batch-size", type=click.IntRange(1), default=8, show_default=True, help="Calls at a time.")
@click.option(
    "--max-context",
    type=click.IntRange(1),
    help="The model's window, in tokens. The oldest turns make way.  [default: 32768, or a local model's own]",
)
@click.option("--max-tokens", type=click.IntRange(1), default=128, show_default=True, help="The longest reply.")
@click.option("--no-context", is_flag=True, help="Send only the question, for a model with a memory of its own.")
@click.option(
    "--data-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file in LoCoMo's format.  [default: LoCoMo itself, downloaded]",
)
@click.option("--limit", type=click.IntRange(1), help="Only the first N cases.")
@click.option(
    "--output-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="outputs",
    show_default=True,
    help="The folder for EasyLocomo's three JSON files.",
)
@running_flags("locomo")
def command(output_dir: Path, **flags: Any) -> None:
    """Score one model on LoCoMo, with and without EasyLocomo's hints.

    OPENAI_API_KEY, and OPENAI_API_BASE for a server other than OpenAI's, come from the environment or from .env.
    """
    from membench_assets.adhoc.locomo import locomo_config
    from membench_assets.cli.one_liners import easylocomo, runs

    runs.run(locomo_config, partial(easylocomo.show, output_dir), **flags)
