"""Whether the first line of a leaderboard leads each other one by more than chance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from membench_assets.reporting.formats import FEW_CASES, p_value, percent, plural, signed
from membench_assets.reporting.marks import marked_notes
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.rows import LeaderboardRow, system_label
from membench_assets.reporting.statistics.leads import (
    Column,
    Finding,
    Verdict,
    all_pairs,
    unfinished_run,
    why_unfinished,
)
from membench_assets.reporting.statistics.sides import Side, sides_of
from membench_assets.reporting.tables.standings import Line, Measure, Standings
from membench_assets.reporting.text import Table

_NAMED = 3  # rivals, in a sentence
_NOTHING_SHARED = "no question has a score on both sides"
_FEW = "With so few cases, a lead can be beyond chance in these histories and still say little of others."


@dataclass(frozen=True)
class Leader:
    """The first line by one measure, against each of the others."""

    measure: Measure
    name: str
    row: LeaderboardRow
    rivals: Mapping[str, Finding | None]
    pairs: int
    unfinished: Sequence[str]
    notes: Sequence[str]

    @classmethod
    def of(cls, board: Standings, results: SplitResults, measure: Measure) -> Self | None:
        sides = dict(sides_by_line(results, measure))
        if not (lines := [line for line in board.ranking(measure) if line in sides]):
            return None
        columns = [column_of(sides[line], board.name(line), measure) for line in lines]
        unfinished, rows = unfinished_run(results), board.figures(measure)
        pairs = all_pairs(columns, results, unfinished)
        rivals = {column.name: pairs.get((0, place)) for place, column in enumerate(columns) if place}
        aside = [
            f"{board.name(line)} is not ranked: {why}." for line in rows if (why := board.not_ranked(line, measure))
        ]
        notes = aside + [_FEW] * (len(results.cases) < FEW_CASES)
        notes += marked_notes(results.notes)
        return cls(measure, columns[0].name, rows[lines[0]], rivals, len(pairs), unfinished, notes)

    def table(self) -> Table | None:
        title = f"{self.measure.title}: the lead of {self.name}"
        return lead_table(title, self.rivals, self.pairs, self.notes) if self.rivals else None

    @property
    def verdict(self) -> str:
        """Its lead over all the others, in a sentence."""
        if self.unfinished:
            return f"No verdict: {why_unfinished(self.unfinished)}."
        if undecided := [one for one in self.rivals.values() if not one or one.verdict is Verdict.NONE]:
            return f"No verdict: {undecided[0].reason if undecided[0] else _NOTHING_SHARED}."
        found = {name: one for name, one in self.rivals.items() if one}
        if tied := [name for name, one in found.items() if not one.is_ahead]:
            return f"Its lead could be chance against {named(tied)}."
        if local := next((one for one in found.values() if one.verdict is Verdict.THESE_CASES), None):
            return f"Its lead is {local.words}."
        return f"It leads {named(list(found))} by more than chance." if found else "No other is ranked."


def sides_by_line(results: SplitResults, measure: Measure) -> Iterator[tuple[Line, Side]]:
    """The column behind each line's figure."""
    for side in sides_of(results):
        if Measure.of(side.grading) == measure if side.grading else side.stage == _stage(measure):
            yield (system_label(side.entry), side.reader), side


def column_of(side: Side, name: str, measure: Measure) -> Column:
    return Column.of(side, name, measure.metric, side.metrics()[measure.metric])


def lead_table(title: str, rivals: Mapping[str, Finding | None], pairs: int, notes: Sequence[str] = ()) -> Table:
    """One line's lead over each rival. `pairs` is the size of the family that the p-values are corrected for."""
    rows = [[name, *_cells(one)] if one else [name, "0", *"-" * 6, Verdict.NONE] for name, one in rivals.items()]
    corrected = f"p (Holm)\nfor {plural(pairs, 'pair')}"
    header = ["against", "n", "lead [95% CI]", "p", corrected, "won", "lost", "detectable", "verdict"]
    reasons = {name: one.reason if one else _NOTHING_SHARED for name, one in rivals.items()}
    if len(set(reasons.values())) == 1:
        why = [f"No verdict: {reason}." for reason in set(reasons.values()) if reason]
    else:
        why = [f"No verdict on {name}: {reason}." for name, reason in reasons.items() if reason]
    family = (
        f"p is that of `membench compare`. p (Holm) corrects it for the {plural(pairs, 'pair')} of ranked lines, since "
        "the data chose their order; `compare` corrects for the rows that it prints."
    )
    return Table(title, header, rows, notes=[*why, family, *notes])


def named(names: Sequence[str]) -> str:
    shown = list(names) if len(names) <= _NAMED + 1 else [*names[:_NAMED], f"{len(names) - _NAMED:,} others"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def _stage(measure: Measure) -> str:
    return "grades" if measure.judge else "prompts" if measure.depends_on_reader else "recalls"


def _cells(found: Finding) -> list[str]:
    """A p-value would pass for a verdict, so there is none without one."""
    test, counts = found.lead.scored.lead, (found.lead.won.sum(), found.lead.lost.sum())
    p_values = ("-" if found.verdict is Verdict.NONE else p_value(p) for p in (test.p, found.p_adjusted))
    figures = signed(test.value, test.low, test.high), *p_values, *(f"{count:,}" for count in counts)
    return [f"{found.lead.scored.n:,}", *figures, percent(test.detectable), found.words]
