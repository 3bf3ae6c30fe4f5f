"""The flags that `bench`, `memory` and `locomo` share."""

from pathlib import Path

import click

from membench_assets.cli import options
from membench_assets.cli.options import Decorator, together


def running_flags(name: str) -> Decorator:
    """The flags that `runs.run` takes for itself."""
    return together(
        options.generated_folder("--cache-dir", name),
        options.overwrite,
        options.max_calls,
        options.max_cost,
        options.dry_run,
        click.option(
            "--save-config", type=click.Path(path_type=Path), metavar="FILE", help="Also write the config here."
        ),
    )


scoring_flags = together(
    click.option(
        "--output",
        type=click.Choice(["table", "md", "csv", "json", "html"], case_sensitive=False),
        default="table",
        help="What to print. json and csv are the leaderboard's, and html is the report.",
    ),
    click.option("--score-field", metavar="METRIC", help="What to show and pass by.  [default: the dataset's own]"),
    click.option(
        "--threshold",
        type=click.FloatRange(0, 1),
        callback=options.finite,
        help="The score that counts as a pass.  [default: a judge's verdict, or else 0.7]",
    ),
    click.option("--judge-url", metavar="URL", help="Also grade by a model at this OpenAI-compatible server."),
    click.option("--judge-model", metavar="MODEL", help="Also grade by this model.  [default: --model]"),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=NAME",
        help="What your own file calls its `id`, `context`, `question` or `answer`. Repeatable.",
    ),
)
