"""Prints the results of `bench`, `memory` and `niah`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import click
from msgspec import structs

from membench_assets.assets.graph import Graph
from membench_assets.assets.report import project_report
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.registry import unknown
from membench_assets.reporting.formats import Format
from membench_assets.reporting.needles import chapter
from membench_assets.reporting.results import Results, SplitResults
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.tables.board import boards, format_rows
from membench_assets.reporting.tables.leaderboard import leaderboards
from membench_assets.reporting.tables.savings import savings_table
from membench_assets.reporting.tables.score_field import metric_names, scored_by
from membench_assets.reporting.text import Table, render
from membench_assets.types import Status


@dataclass(frozen=True)
class ScorePrinter:
    output: Format | Literal["html"]
    score_field: str | None
    threshold: float | None

    @property
    def _field(self) -> str | None:
        return self.score_field and "_".join(self.score_field.lower().replace("-", " ").split())

    def show(self, graph: Graph, results: Results) -> None:
        results = replace(results, splits=self._rescored([split for split in results.splits if split.gold]))
        rows = leaderboards(results.splits, self.threshold)
        if self.output == "html":
            click.echo(project_report(graph, results, rows).html())
        elif self.output in ("json", "csv"):
            click.echo(format_rows(rows, self.output))
        else:
            proxies = any(reader.settings.proxy for reader in graph.project.readers.values())
            click.echo(render(_tables(rows, proxies, self._field), self.output))
        for split in results.splits:
            _say_unknown(split)

    def _rescored(self, splits: Sequence[SplitResults]) -> Sequence[SplitResults]:
        if not (field := self._field):
            return splits
        known = {split.benchmark: names for split in splits if (names := metric_names(split))}
        if known and not any(field in names for names in known.values()):
            problem = unknown("metric", field, {name for names in known.values() for name in names})
            raise MembenchError(f"--score-field: {problem} (the replies are kept, so another try makes no call)")
        for benchmark in (name for name, names in known.items() if field not in names):
            say(f"{benchmark} has no `{field}`, so it keeps its own metric.")
        return [scored_by(split, field) for split in splits]


def show_needles(graph: Graph, results: Results) -> None:
    if tables := [table for split in results.splits for table in chapter.tables(split)]:
        click.echo(render(tables, "table"))
        say(f"Report: {graph.workspace.results / 'report.html'}. JSON, CSV and PNG are in the folders beside it.")


def _tables(rows: Sequence[LeaderboardRow], proxies: bool, field: str | None) -> Iterator[Table]:
    if proxies:  # all of them read the same whole context, so the reader is what is under test
        rows = [structs.replace(row, system=row.reader, reader=None) for row in rows if row.reader]
    for board in boards(rows):
        yield from board.headlines()
        if proxies or board.scores:
            yield savings_table(board, field)
        if not proxies and len(board.parts("type")) > 1:
            yield from board.by_slice("question type", "type")


def _say_unknown(split: SplitResults) -> None:
    for reading in (reading for entry in split.entries for reading in entry.readings if reading.proxy):
        answered = {answer.question_id for answer in reading.answers if answer.status is Status.OK}
        if silent := sum(row.id in answered and not row.input_tokens for row in reading.usage):
            say(
                f"{reading.reader} reported no `usage.prompt_tokens` for {silent:,} of {len(answered):,} answers "
                f"on {split.benchmark}, so what it saved on those is unknown."
            )
