"""Measures a judge on answers whose label is known."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from membench_assets.grading.agreement import outcome
from membench_assets.grading.base import Attempt
from membench_assets.grading.judge import Judge
from membench_assets.grading.scorers.qa import words
from membench_assets.llm import Calls
from membench_assets.store.files import fingerprint
from membench_assets.types import Answer, Grade, Status

_CANDIDATES = 50  # other golds tried for each question


@dataclass(frozen=True)
class KnownAnswers:
    name: str
    right: bool
    attempts: Sequence[Attempt]


@dataclass(frozen=True)
class Calibration:
    known: KnownAnswers
    grades: Sequence[Grade]  # without those that the protocol leaves out

    @property
    def mistakes(self) -> dict[str, bool]:
        """For each answer that got a verdict: whether it is a false reject, or a false accept."""
        outcomes = ((grade.question_id, outcome(grade)) for grade in self.grades)
        return {question: (value > 0.5) != self.known.right for question, value in outcomes if value is not None}


def own_golds(attempts: Iterable[Attempt]) -> KnownAnswers:
    return KnownAnswers("golds", True, [_replying(one, one.gold.answers[0]) for one in attempts if one.gold.answers])


def other_golds(attempts: Iterable[Attempt]) -> KnownAnswers:
    """Each question with the gold of another of its type. It shares no word with its own, so it is surely wrong."""
    by_type = defaultdict(list)
    for attempt in shuffled(attempts):
        if attempt.gold.answers and not attempt.gold.abstention:
            by_type[attempt.gold.question_type].append(attempt)
    swapped = []
    for alike in by_type.values():
        for place, attempt in enumerate(alike):
            own = set(words(" ".join(attempt.gold.answers)))
            others = (alike[(place + step) % len(alike)].gold.answers[0] for step in range(1, _CANDIDATES + 1))
            if own and (wrong := next((other for other in others if own.isdisjoint(words(other))), None)):
                swapped.append(_replying(attempt, wrong))
    return KnownAnswers("golds of other questions", False, swapped)


def shuffled(attempts: Iterable[Attempt]) -> list[Attempt]:
    """In an order that looks random and is always the same, so that its first few are a fair sample."""
    return sorted(attempts, key=lambda attempt: fingerprint(attempt.question.id))


def calibrate(judge: Judge, known: KnownAnswers, calls: Calls) -> Calibration:
    grades = (judgement.grade for judgement in judge.grade(known.attempts, calls))
    return Calibration(known, [grade for grade in grades if grade.status is not Status.UNSCORABLE])


def _replying(attempt: Attempt, text: str) -> Attempt:
    """Only the first turn has a known answer."""
    question = structs.replace(attempt.question, follow_ups=())
    return replace(attempt, question=question, answer=Answer(question.id, text, None, Status.OK))
