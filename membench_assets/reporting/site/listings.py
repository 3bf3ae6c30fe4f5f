"""The scores in a bundle, each with the terms that another must share to be ranked with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from membench_assets.reporting.marks import contamination
from membench_assets.reporting.results import EARLIER_RULES, Grading, Reading, SplitResults
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.statistics.leads import Column, why_unfinished
from membench_assets.reporting.statistics.sides import Side
from membench_assets.reporting.statistics.slices import headline
from membench_assets.reporting.tables.board import Board, boards
from membench_assets.reporting.tables.leads import column_of, sides_by_line
from membench_assets.reporting.tables.standings import Line, Measure
from membench_assets.reporting.terms import of_the_model, outline, served
from membench_assets.store.files import fingerprint

# Each term, and the one whose difference already implies its own.
TERMS = {
    "split": None,
    "data": "split",
    "metric": None,
    "reader": None,
    "reader's settings or prompt": "reader",
    "judge": "metric",
    "judge's protocol": "metric",
    "judge's settings": "judge",
}


@dataclass(frozen=True, eq=False)
class Submission:
    """A bundle that has been verified. Anyone may have written its text."""

    name: str
    facts: Mapping[str, str]
    missing: Sequence[str]
    datasets: Mapping[str, str]  # by benchmark: the hash of its questions, whatever it is called
    source_folders: Sequence[str]
    splits: Sequence[SplitResults]
    rows: Sequence[LeaderboardRow]


@dataclass(frozen=True, eq=False)
class Listing:
    """One score of one system."""

    submission: Submission
    board: Board
    line: Line
    measure: Measure
    side: Side
    data: tuple[str, str]

    @cached_property
    def row(self) -> LeaderboardRow:
        row = self.board.find(self.line, self.measure)
        assert row
        return row

    @cached_property
    def column(self) -> Column:
        return column_of(self.side, self.row.label, self.measure)

    @cached_property
    def terms(self) -> tuple[object, ...]:
        """In the order of `TERMS`."""
        results, reading, grading = self.side.results, self.side.reading, self.side.grading
        return results.split, self.data, self.measure.metric, *_reader(reading), *_judge(results, grading)

    @property
    def never_ranked(self) -> str | None:
        """Why it is not ranked, whatever else is on the board."""
        if self.measure.came_with_import:
            return "graded by its authors' own judge, whose rules are not in the bundle"
        if why := self.board.not_ranked(self.line, self.measure) or next(iter(contamination(self.row.notes)), None):
            return why
        if self.side.reading and not self.side.reading.model:
            return "it gave its own answers, and the bundle names no reader"
        if lacking := self._unrecorded():
            return f"the bundle does not record {lacking}"
        if (self.side.judge or "").endswith(EARLIER_RULES):
            return "scored by rules that have since been mended"
        if reasons := self.column.unfinished(headline(self.side.results)):
            return why_unfinished(reasons)
        return None if self.row.n_scored else "no question has a score"

    def _unrecorded(self) -> str | None:
        """Two terms that are not known must not pass for the same."""
        results, reading, grading = self.side.results, self.side.reading, self.side.grading
        if grading and grading.model and grading.judge not in results.judges:
            return "its judge's settings"
        if reading and self.side.entry.recalls and "prompt" not in reading.settings:
            return "its reader's prompt"
        return None if results.version else "the version of its data"


def listings(submission: Submission) -> Iterator[Listing]:
    for results in (one for split in submission.splits for one in (split, *split.earlier)):
        data = results.version, outline(results)
        for board in boards(rows_of(submission, results)):
            for measure in (*board.scores, *board.recalled, *board.brought):
                sides = dict(sides_by_line(results, measure))
                lines = (line for line in board.figures(measure) if line in sides)
                yield from (Listing(submission, board, line, measure, sides[line], data) for line in lines)


def rows_of(submission: Submission, results: SplitResults) -> Iterator[LeaderboardRow]:
    """Here a round on earlier data is ranked with others on that data."""
    own = {(results.benchmark, results.split, entry.system, entry.round) for entry in results.entries}
    rows = (row for row in submission.rows if (row.benchmark, row.split, row.system, row.round) in own)
    return (replace(row, earlier_data=False) if row.earlier_data else row for row in rows)


def _reader(reading: Reading | None) -> tuple[object, object]:
    if reading is None:
        return None, None
    recipe = {**reading.settings, "settings": of_the_model(reading.settings.get("settings"))}
    return reading.model, fingerprint([recipe, served(reading.usage)])


def _judge(results: SplitResults, grading: Grading | None) -> tuple[object, object, object]:
    if grading is None:
        return None, None, None
    settings = of_the_model(results.judges.get(grading.judge)) if grading.model else None
    return grading.model, grading.protocol_hash, fingerprint([settings, served(grading.usage)])
