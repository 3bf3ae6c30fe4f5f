"""Measures a judge on answers whose label is known."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from msgspec import structs

from membench_assets.batching import grouped
from membench_assets.grading.agreement import outcome
from membench_assets.grading.base import Attempt
from membench_assets.grading.judge import Judge
from membench_assets.grading.scorers.qa import words
from membench_assets.llm import ModelClient
from membench_assets.progress import track
from membench_assets.stages.grade import attempts_of
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import fingerprint
from membench_assets.types import Answer, Failure, Grade, Status

_CANDIDATES = 50  # other golds tried for each question
# In these types of LongMemEval and BEAM, the gold describes a good reply and is not one.
_DESCRIBED = frozenset({"single-session-preference", "instruction_following", "preference_following"})


@dataclass(frozen=True)
class KnownAnswers:
    name: str
    right: bool
    attempts: Sequence[Attempt]


@dataclass(frozen=True)
class Calibration:
    judge: Judge
    known: KnownAnswers
    grades: Sequence[Grade]
    failures: Sequence[Failure]

    @property
    def mistakes(self) -> dict[str, bool]:
        """For each answer that got a verdict: whether it is a false reject, or a false accept."""
        outcomes = ((grade.question_id, outcome(grade)) for grade in self.grades)
        return {question: (value > 0.5) != self.known.right for question, value in outcomes if value is not None}


def own_golds(questions: QuestionSet) -> KnownAnswers:
    return KnownAnswers("golds", True, [_replying(one, one.gold.answers[0]) for one in _with_gold(questions)])


def other_golds(questions: QuestionSet) -> KnownAnswers:
    """Each question with the gold of another of its type, which shares no word with its own."""
    answerable = (one for one in _shuffled(_with_gold(questions)) if not one.gold.abstention)
    swapped = []
    for alike in grouped(answerable, lambda one: one.gold.question_type).values():
        for place, attempt in enumerate(alike):
            own = set(words(" ".join(attempt.gold.answers)))
            others = (alike[(place + step) % len(alike)].gold.answers[0] for step in range(1, _CANDIDATES + 1))
            if own and (wrong := next((other for other in others if own.isdisjoint(words(other))), None)):
                swapped.append(_replying(attempt, wrong))
    return KnownAnswers("golds of other questions", False, swapped)


def given_answers(name: str, right: bool, questions: QuestionSet, answers: Sequence[Answer]) -> KnownAnswers:
    answered = (one for one in attempts_of(questions, answers) if one.answer.status is Status.OK)
    return KnownAnswers(name, right, [_replying(one, one.reply) for one in answered])


def calibrate(judge: Judge, known: KnownAnswers, size: int, calls: ModelClient) -> Calibration:
    """Grade up to `size` of the answers that the protocol covers. A larger sample holds every smaller one."""
    sample = list(islice(judge.covered(_shuffled(known.attempts)), size))
    judged = list(track(judge.grade(sample, calls), known.name, len(sample)))
    return Calibration(judge, known, [one.grade for one in judged], [one.failure for one in judged if one.failure])


def _with_gold(questions: QuestionSet) -> Iterator[Attempt]:
    return (one for one in attempts_of(questions, ()) if one.gold.answers and one.gold.question_type not in _DESCRIBED)


def _shuffled(attempts: Iterable[Attempt]) -> list[Attempt]:
    return sorted(attempts, key=lambda attempt: fingerprint(attempt.question.id))


def _replying(attempt: Attempt, text: str) -> Attempt:
    """The attempt with this reply, and without follow-ups: only the first turn has a known answer."""
    question = structs.replace(attempt.question, follow_ups=())
    return replace(attempt, question=question, answer=Answer(question.id, text, None, Status.OK))
