"""Whether one column of scores leads another. The report, `compare`, `gate` and the board all ask `lead`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from membench_assets.reporting.formats import FEW_CASES, plural
from membench_assets.reporting.marks import is_partial
from membench_assets.reporting.results import LOWER_IS_BETTER, Entry, SplitResults
from membench_assets.reporting.rows import system_label
from membench_assets.reporting.statistics.intervals import ALPHA, Difference, Floats, Ints, Mask, holm, paired
from membench_assets.reporting.statistics.measures import Scores
from membench_assets.reporting.statistics.repeats import missing_repeats, shared_noise
from membench_assets.reporting.statistics.sides import Side
from membench_assets.reporting.statistics.slices import case_numbers, headline
from membench_assets.types import Answer, Grade, Recall, Status

_PARTIAL = "this is a smoke test on a part of the questions"
_NAMED = 3  # reasons for which a run is unfinished


class Verdict(StrEnum):
    REAL = "more than chance"
    THESE_CASES = "shown for these cases only"
    CHANCE = "could be chance"
    NONE = "no verdict"


@dataclass(frozen=True)
class Column:
    name: str
    metric: str
    scores: Scores
    closed: bool = False  # no run will fill its gaps
    lacks: Sequence[str] = ()  # what a run has yet to add, besides gaps

    @classmethod
    def of(cls, side: Side, name: str, metric: str, scores: Scores) -> Self:
        repeats = (one for one in missing_repeats(side.entry) if one[0] == side.reader)
        lacks = [f"{name} has {has} of {wanted} repeats" for _, has, wanted in repeats]
        return cls(name, metric, scores, side.entry.closed, lacks + [_PARTIAL] * is_partial(side.results.notes))

    def unfinished(self, members: Mask) -> list[str]:
        """Why another run could still change its scores on these questions."""
        statuses = (self.scores.grades[index].status for index in np.flatnonzero(members & self.scores.gaps).tolist())
        left = Counter(status for status in statuses if status.retryable and not self.closed)
        return [*self.lacks, *(f"{self.name} has {count:,} {status}" for status, count in left.items())]


class PairedTest(NamedTuple):
    a: float
    b: float
    n: int
    lead: Difference  # above zero where A is better, also on a metric where less is

    def reversed(self) -> "PairedTest":
        return PairedTest(self.b, self.a, self.n, self.lead.negated())


@dataclass(frozen=True)
class Lead:
    """A against B. The masks run over the split's questions."""

    both: Mask  # scored on both sides
    won: Mask
    lost: Mask
    gaps: Mask
    left_out: Mask  # neither side can score them, for the same lasting reason, such as a history that fits no window
    cases: int
    scored: PairedTest  # on `both`
    worst: PairedTest  # with every gap counted against A
    best: PairedTest  # and for A
    unfinished: Sequence[str]


@dataclass(frozen=True)
class Finding:
    lead: Lead
    p_adjusted: float
    verdict: Verdict
    reason: str = ""  # for having no verdict

    def reversed(self) -> "Finding":
        """Of B against A."""
        one = self.lead
        scored, worst, best = one.scored.reversed(), one.best.reversed(), one.worst.reversed()
        return replace(self, lead=replace(one, won=one.lost, lost=one.won, scored=scored, worst=worst, best=best))

    @property
    def is_ahead(self) -> bool:
        """Whether A's lead is beyond chance, at least on these cases."""
        return self.verdict in (Verdict.REAL, Verdict.THESE_CASES) and self.lead.worst.lead.value > 0

    @property
    def words(self) -> str:
        if self.verdict is Verdict.THESE_CASES:
            return f"shown for {plural(self.lead.cases, 'case')} only"
        return self.verdict.value


def lead(a: Column, b: Column, members: Mask, cases: Ints) -> Lead | None:
    """The paired test of A against B on these questions. None if no question has a score on both sides."""
    first, second, sign = a.scores, b.scores, -1 if a.metric in LOWER_IS_BETTER else 1
    known = ~np.isnan(first.values), ~np.isnan(second.values)
    if not (both := members & known[0] & known[1]).any():
        return None
    left_out = members & first.gaps & second.gaps
    for index in np.flatnonzero(left_out).tolist():
        status = first.grades[index].status
        left_out[index] = status is second.grades[index].status and not status.retryable
    gaps = members & (known[0] | first.gaps) & (known[1] | second.gaps) & ~both & ~left_out
    noise = [*shared_noise(first, both), *shared_noise(second, both)]

    def test(one: Floats, other: Floats, among: Mask) -> PairedTest:
        found = paired(sign * (one - other)[among], cases[among], noise)
        return PairedTest(float(one[among].mean()), float(other[among].mean()), int(among.sum()), found)

    def filled(of_a: float) -> PairedTest:
        one, other = np.where(known[0], first.values, of_a), np.where(known[1], second.values, 1 - of_a)
        return test(one, other, both | gaps)

    scored, advantage = test(first.values, second.values, both), sign * (first.values - second.values)
    return Lead(
        both=both,
        won=both & (advantage > 1e-9),
        lost=both & (advantage < -1e-9),
        gaps=gaps,
        left_out=left_out,
        cases=len(np.unique(cases[both])),
        scored=scored,
        worst=filled(float(sign < 0)) if gaps.any() else scored,
        best=filled(float(sign > 0)) if gaps.any() else scored,
        unfinished=list(dict.fromkeys([*a.unfinished(gaps), *b.unfinished(gaps)])),
    )


def findings(family: Sequence[Lead], unfinished: Sequence[str] = ()) -> list[Finding]:
    """Verdicts with Holm's correction over the family. One stands only if it holds whichever way the gaps go."""
    adjusted = holm([one.scored.lead.p for one in family])
    at_worst = _verdicts([(one.worst.lead, one.cases) for one in family])
    at_best = _verdicts([(one.best.lead, one.cases) for one in family])
    found = []
    for one, p, worst, best in zip(family, adjusted, at_worst, at_best, strict=True):
        same_way = one.worst.lead.value * one.best.lead.value > 0
        if reasons := unfinished or one.unfinished:
            found.append(Finding(one, p, Verdict.NONE, why_unfinished(reasons)))
        elif worst is best is Verdict.CHANCE or (same_way and Verdict.CHANCE not in (worst, best)):
            found.append(Finding(one, p, worst if worst is best else Verdict.THESE_CASES))
        else:
            gaps = plural(int(one.gaps.sum()), "question")
            found.append(Finding(one, p, Verdict.NONE, f"{gaps} with no score could decide it"))
    return found


def all_pairs(
    columns: Sequence[Column], results: SplitResults, unfinished: Sequence[str] = ()
) -> dict[tuple[int, int], Finding]:
    """Each column against each later one, by their places. All pairs are one family, since the data chose the order."""
    members, cases = headline(results), case_numbers(results)
    pairs = combinations(enumerate(columns), 2)
    leads = {(i, j): found for (i, a), (j, b) in pairs if (found := lead(a, b, members, cases))}
    return dict(zip(leads, findings(list(leads.values()), unfinished), strict=True))


def unfinished_run(results: SplitResults) -> list[str]:
    """What a run has not yet come to on this split. Any of it could change who is first."""
    reasons = [_PARTIAL] * is_partial(results.notes) + [f"{name} is missing or outdated" for name in results.pending]
    for entry in (entry for entry in results.entries if entry.ranked and not entry.closed):
        if capped := sum(map(_not_asked, (entry, *entry.further))):
            reasons.append(f"{system_label(entry)} has {capped:,} {Status.NOT_ASKED}")
        reasons += (f"{system_label(entry)} has {has} of {of} repeats" for _, has, of in missing_repeats(entry))
    return list(dict.fromkeys(reasons))


def why_unfinished(reasons: Sequence[str]) -> str:
    more = f"; and {len(reasons) - _NAMED:,} more" if reasons[_NAMED:] else ""
    return f"the run is unfinished ({'; '.join(reasons[:_NAMED])}{more})"


def _not_asked(entry: Entry) -> int:
    stages: list[Sequence[Recall | Answer | Grade]] = [entry.recalls, *(one.answers for one in entry.readings)]
    stages += [grading.grades for _, grading in entry.graded()]
    return max(sum(row.status is Status.NOT_ASKED for row in rows) for rows in stages)


def _verdicts(tests: Sequence[tuple[Difference, int]]) -> Iterator[Verdict]:
    corrected = holm([test.p for test, _ in tests]), holm([test.p_questions for test, _ in tests])
    for (_, cases), p, p_here in zip(tests, *corrected, strict=True):
        if p < ALPHA and cases > 1:
            yield Verdict.REAL
        else:
            yield Verdict.THESE_CASES if p_here < ALPHA and cases < FEW_CASES else Verdict.CHANCE
