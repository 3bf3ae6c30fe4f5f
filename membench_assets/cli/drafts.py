"""Prints what `draft` would cost, and what became of its drafts."""

from collections.abc import Sequence

import click

from membench_assets.batching import grouped
from membench_assets.errors import MembenchError
from membench_assets.llm import Estimate
from membench_assets.llm.spending import dollars
from membench_assets.progress import say
from membench_assets.reporting.formats import plural
from membench_assets.reporting.text import Table, one_line, render
from membench_assets.stages.drafting.checks import Dropped
from membench_assets.stages.drafting.drafting import Drafted
from membench_assets.stages.drafting.excerpts import Excerpt
from membench_assets.stages.drafting.history import History
from membench_assets.types import Status, Usage


def print_estimate(histories: Sequence[History], excerpts: Sequence[Excerpt], total: Estimate) -> None:
    click.echo(f"Up to {plural(sum(one.count for one in excerpts), 'draft')} from {_coverage(histories, excerpts)}.")
    click.echo(
        f"Model calls: at most {total.calls:,}, with {total.input_tokens:,} input tokens and up to "
        f"{total.output_tokens:,} output tokens. Cached: {total.cached:,}. "
        f"Cost: {dollars(total.cost, 'up to ', total.estimated_price)}."
    )


def print_drafted(histories: Sequence[History], excerpts: Sequence[Excerpt], drafted: Drafted, spent: Usage) -> None:
    title = f"{plural(len(drafted.kept) + drafted.dropped.total(), 'draft')} from {_coverage(histories, excerpts)}"
    rows = [[f"dropped: {reason}", f"{drafted.dropped[reason]:,}"] for reason in Dropped]
    notes = [
        f"{what} ({status}): {len(alike):,}. The first: {one_line(alike[0].error)}"
        for what, failures in (("Excerpts with no drafts", drafted.unread), ("Checks that failed", drafted.unchecked))
        for status, alike in grouped(failures, lambda failure: failure.status).items()
    ]
    click.echo(
        render([Table(title, ["drafts", "n"], [*rows, ["kept", f"{len(drafted.kept):,}"]], notes=notes)], "table")
    )
    cost = dollars(spent.cost, estimated_price=spent.estimated_price)
    say(f"Model calls: {spent.calls:,} made, {spent.reused:,} reused. Cost, with those reused: {cost}.")


def raise_if_unfinished(drafted: Drafted) -> None:
    statuses = {failure.status for failure in drafted.unread + drafted.unchecked}
    if Status.CUT_OFF in statuses:
        say("Some replies were cut off. --max-tokens gives them more room, which a model that reasons needs.")
    if statuses & {Status.OVER_WINDOW, Status.TRUNCATED}:
        say("Some prompts did not fit the model. Give its window with --max-context.")
    if any(status.retryable for status in statuses):
        why = "The cap was reached" if Status.NOT_ASKED in statuses else "Some calls failed"
        raise MembenchError(f"{why}. Every reply so far is kept: run again, before you edit the file, to go on.")
    if not drafted.kept:
        raise MembenchError("No draft was kept, so no file is written. Try a stronger --model, or more --questions.")


def _coverage(histories: Sequence[History], excerpts: Sequence[Excerpt]) -> str:
    shown, items = (sum(len(one.entries) for one in parts) for parts in (excerpts, histories))
    return f"{plural(len(excerpts), 'excerpt')} of {plural(len(histories), 'case')} ({shown:,} of {items:,} items)"
