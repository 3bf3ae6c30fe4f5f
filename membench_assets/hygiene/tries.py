"""Sorts a round's scores into tries. Filling a gap goes on with a try; any other difference starts the next."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TypeVar

from msgspec import structs

from membench_assets.batching import grouped
from membench_assets.grading.base import ANY_SCRIPT
from membench_assets.hygiene.scores import Part, Score
from membench_assets.reporting.results import EARLIER_RULES, Entry, Grading, Reading
from membench_assets.types import Answer, Grade, Recall, Usage

Row = TypeVar("Row", Answer, Grade, Recall)


@dataclass
class Try:
    scores: list[Score] = field(default_factory=list)
    parts: dict[str, Part] = field(default_factory=dict)

    def fits(self, score: Score) -> bool:
        shared = (part.agrees_with(self.parts[name]) for name, part in score.parts.items() if name in self.parts)
        return score.questions == self.scores[0].questions and all(shared)

    def add(self, score: Score) -> None:
        self.scores.append(score)
        for name, part in score.parts.items():
            known = self.parts.get(name, part)
            filled = [old or new for old, new in zip(known.digests, part.digests, strict=True)]
            self.parts[name] = Part(filled, known.overwrite)


def tries_of(scores: Iterable[Score]) -> list[Try]:
    """`scores` are in the order of the ledger, so what comes later never changes an earlier try's grades."""
    tries: list[Try] = []
    for score in scores:
        if not (fitting := next((one for one in tries if one.fits(score)), None)):
            tries.append(fitting := Try())
        fitting.add(score)
    return tries


def round_entries(scores: Sequence[Score], judges: Mapping[tuple[str, str], str]) -> Iterator[Entry]:
    """An entry for each try. `judges` is from `judge_names`. Each repeat has its own tries."""
    repeats = sorted(grouped(scores, lambda score: score.entry.repeat).items())
    tries = grouped((one for _, own in repeats for one in _entries(own, judges)), lambda entry: entry.attempt)
    return (replace(first, further=further) for first, *further in tries.values())


def _entries(scores: Sequence[Score], judges: Mapping[tuple[str, str], str]) -> Iterator[Entry]:
    evidence = [score for score in scores if not score.entry.readings]
    for number, one in enumerate(tries_of(scores), start=1):
        # A try in which only the reader was asked again rests on the same recalls.
        recalled = [score for score in one.scores if not score.entry.readings] or list(filter(one.fits, evidence))[:1]
        by_reader = grouped((s for s in one.scores if s.entry.readings), lambda s: s.entry.readings[0].reader)
        yield replace(
            _recalled(recalled) if recalled else one.scores[-1].entry,
            attempt=number,
            readings=[_reading(read, judges) for read in by_reader.values()],
        )


def judge_names(scores: Iterable[Score], present: Mapping[str, str]) -> dict[tuple[str, str], str]:
    """A name for each judge and recipe. `present` has the config's recipes by name; an earlier one is marked so."""
    found = [(grading.judge, score.judge or "") for score in scores for _, grading in score.entry.graded()]
    names = {(name, recipe): name for name, recipe in present.items()}
    for name, recipe in reversed(found):
        marked = (f"{name} (earlier{f' {number}' if number > 1 else ''})" if number else name for number in count())
        renamed = next((other for other, known in present.items() if known == recipe), None)
        names.setdefault((name, recipe), renamed or next(one for one in marked if one not in names.values()))
    return names


def _recalled(scores: Sequence[Score]) -> Entry:
    recalls, usage = _filled(scores, "recalls", lambda s: (s.entry.recalls, s.entry.recall_usage))
    evidence, _ = _filled([s for s in scores if s.entry.evidence], "evidence", lambda s: (s.entry.evidence, ()))
    fullest = max(reversed(scores), key=lambda score: sum(not row.failed for row in score.entry.ingest_usage))
    return replace(fullest.entry, recalls=recalls, recall_usage=usage, evidence=evidence)


def _reading(scores: Sequence[Score], judges: Mapping[tuple[str, str], str]) -> Reading:
    def reading(score: Score) -> Reading:
        return score.entry.readings[0]

    answers, usage = _filled(scores, "answers", lambda score: (reading(score).answers, reading(score).usage))
    graded = [score for score in scores if score.judge]
    names = list(judges.values())

    def column(score: Score) -> tuple[int, str]:
        name = judges[reading(score).gradings[0].judge, score.judge or ""]
        return names.index(name), f"{name} {EARLIER_RULES}" if _was_rescored(score, graded) else name

    by_column = sorted(grouped(graded, column).items())
    gradings = [replace(_grading(own), judge=name) for (_, name), own in by_column]
    settings = reading(scores[0]).settings  # a round that has closed since no longer knows its prompt
    return replace(reading(scores[-1]), answers=answers, usage=usage, gradings=gradings, settings=settings)


def _was_rescored(score: Score, others: Sequence[Score]) -> bool:
    """Whether a release that read only ASCII gave these grades, and the same answers have since got others."""
    pairs = ((part, other.parts.get(f"{name} {ANY_SCRIPT}")) for name, part in score.parts.items() for other in others)
    return any(later and not later.agrees_with(part) for part, later in pairs)


def _grading(scores: Sequence[Score]) -> Grading:
    def grading(score: Score) -> Grading:
        return score.entry.readings[0].gradings[0]

    grades, usage = _filled(scores, "grades", lambda score: (grading(score).grades, grading(score).usage))
    for score in reversed(scores):  # of the further metrics too, the first value stays
        pairs = zip(grades, grading(score).grades, strict=True)
        grades = [structs.replace(one, metrics=one.metrics | old.metrics) for one, old in pairs]
    return replace(grading(scores[-1]), grades=grades, usage=usage)


def _filled(
    scores: Sequence[Score], stage: str, read: Callable[[Score], tuple[Sequence[Row], Sequence[Usage]]]
) -> tuple[list[Row], list[Usage]]:
    """Each question's row and usage from the last score that has no gap there. Results on disk, with text, are last."""
    rows: dict[str, Row] = {}
    usage: dict[str, Usage] = {}
    whole: set[str] = set()
    for score in scores:
        part = next(part for name, part in score.parts.items() if name.startswith(stage))
        own_rows, own_usage = read(score)
        spent = {one.id: one for one in own_usage}
        for row, digest in zip(own_rows, part.digests, strict=True):
            if digest or row.question_id not in whole:
                rows[row.question_id] = row
                usage.update({row.question_id: spent[row.question_id]} if row.question_id in spent else {})
                whole.update([row.question_id] if digest else [])
    return list(rows.values()), [usage[question] for question in rows if question in usage]
