"""The blind baselines as rows of the leaderboard, and as a table of their own, since they are not ranked."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from membench_assets.reporting.formats import percent
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.rows import BLIND, LeaderboardRow
from membench_assets.reporting.statistics.blind import blind_tallies
from membench_assets.reporting.statistics.slices import Slice
from membench_assets.reporting.text import Table

_METRICS = ("chance", "commonest_label", "longest_option")
_NOTE = (
    "These guesses read no history and ask no model, and n counts the questions that have options. "
    "A score on those questions shows little unless it beats all three."
)


def blind_rows(results: SplitResults, parts: Sequence[Slice], shared: Mapping[str, Any]) -> Iterator[LeaderboardRow]:
    """They are exact for these questions, so they have no interval."""
    tallies = blind_tallies(results)
    for part, tally in ((part, tallies[part.name]) for part in parts if part.name in tallies):
        for metric, right in zip(_METRICS, (tally.chance, tally.commonest, tally.longest), strict=True):
            if right is not None:
                yield LeaderboardRow(
                    **shared,
                    round=None,
                    system=BLIND,
                    metric=metric,
                    question_type=part.name,
                    group=part.group,
                    value=round(right / tally.n, 10),
                    n=tally.n,
                    n_scored=tally.n,
                    cases=tally.cases,
                )


def blind_tables(title: str, rows: Sequence[LeaderboardRow], *groups: str) -> list[Table]:
    """One table with a column for each slice of these groups, or none if no question in them has options."""
    shown = {(row.metric, row.question_type): row for row in rows if row.group in groups}
    sizes = {part: row.n for (_, part), row in shown.items()}
    cells = [
        [metric.replace("_", " "), *(percent(row.value) if (row := shown.get((metric, p))) else "-" for p in sizes)]
        for metric in _METRICS
    ]
    header = ["guess", *(f"{part}\nn={n:,}" for part, n in sizes.items())]
    return [Table(f"{title}; not ranked", header, cells, notes=[_NOTE] * ("overall" in groups))] if shown else []
