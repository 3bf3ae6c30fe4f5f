"""Prints what optimizers found, and saves the best prompt where a reader can use it."""

from collections.abc import Sequence

import click

from membench_assets.batching import grouped
from membench_assets.config import slug
from membench_assets.reporting.formats import Format, serialised
from membench_assets.reporting.text import render
from membench_assets.store.files import fingerprint, write_text
from membench_assets.tuning.optimize.artifacts import Optimization
from membench_assets.tuning.optimize.comparison import RunRow, compare, tables

_ON_TEST = {
    "better": "The test questions confirm the gain.",
    "no clear gain": "The test questions do not confirm a gain, so it may be chance.",
    "worse": "On the test questions it is WORSE than the starting prompt.",
    "incomplete": "It left test questions unanswered, so its gain is unknown.",
}


def print_optimizations(artifacts: Sequence[Optimization], form: Format) -> None:
    groups = grouped(artifacts, lambda artifact: artifact.answers)
    for_programs, everything = form in ("csv", "json"), []
    for index, group in enumerate(groups.values()):
        rows = compare(group)
        everything += rows
        if not for_programs:
            click.echo("\n" * bool(index) + render(tables(rows), form) + "\n")
        click.echo(_save_best(group, rows), err=for_programs)
    if for_programs:
        click.echo(serialised(everything, RunRow, form))


def _save_best(artifacts: Sequence[Optimization], rows: Sequence[RunRow]) -> str:
    """Write the best prompt to a file, if there is one, and return what to tell the user."""
    if not any(row.best for row in rows):
        changed = any(row.reworded or row.examples for row in rows)
        found = "No new prompt beat the starting one on validation" if changed else "Nothing changed"
        return f"{found} for `{rows[0].reader}` on {rows[0].benchmark}, so no prompt was saved."
    [(artifact, row)] = ((artifact, row) for artifact, row in zip(artifacts, rows, strict=True) if row.best)
    prompt = artifact.prompt()
    # Named by its content, so that a later search never changes a file that a reader is using.
    name = f"prompts/{row.reader}-{slug(row.benchmark)}-{fingerprint(prompt)[:8]}.txt"
    if not artifact.workspace.path(name).exists():
        write_text(artifact.workspace.path(name), prompt + "\n")
    best = f"Best on validation: {artifact.run.name}. {_ON_TEST[row.verdict]}"
    if artifact.answers.answering.template == prompt:
        return f"{best} `{row.reader}` has this prompt already."
    return f'{best} To use it, give a reader:\n\n    prompt: {{"{row.benchmark}": {name}}}'
