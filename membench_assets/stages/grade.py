"""Pairs answers with their gold, and grades them with model-free scorers."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import tee

from msgspec.structs import replace

from membench_assets.grading.base import Attempt, Scorer, Unscored
from membench_assets.grading.rows import scored, unanswered, unscored
from membench_assets.stages.question_set import QuestionSet
from membench_assets.systems.context import Context
from membench_assets.types import Answer, CaseEntry, Grade, Status

VERSION = 1


def attempts_of(asked: QuestionSet, answers: Iterable[Answer]) -> Iterator[Attempt]:
    """Matched by id, since a closed round may have answered other questions than the split now has."""

    def history(case: CaseEntry) -> str:
        return Context(asked.history(case)).render_all()

    by_id = {answer.question_id: answer for answer in answers}
    for (case, question), gold in zip(asked.questions(), asked.gold, strict=True):
        answer = by_id.get(question.id) or Answer(question.id, None, None, Status.MISSING)
        yield Attempt(question, gold, answer, partial(history, case))


def score_answers(scorer: Scorer, attempts: Iterable[Attempt]) -> list[Grade]:
    """One grade for each attempt. A failure never reaches the scorer, nor a cut-off reply unless it asks for those."""

    def withheld(attempt: Attempt) -> Unscored | None:
        return None if scorer.READS_CUT_OFF and attempt.answer.status is Status.CUT_OFF else unanswered(attempt)

    attempts, ahead = tee(attempts)
    results = scorer.score_all(attempt for attempt in ahead if not withheld(attempt))
    grades = []
    for attempt in attempts:
        result = withheld(attempt) or next(results)
        if isinstance(result, Unscored):
            grades.append(unscored(attempt.gold, result))
        else:
            grades.append(scored(attempt.gold, result, scorer.metric))
    # Running the scorer to its end lets it close a worker that it shares between attempts.
    if next(results, None) is not None:
        raise ValueError(f"{type(scorer).__name__} gave more results than there are answers")
    return grades


def with_metrics(grade: Grade, other: Grade) -> Grade:
    """Add another scorer's metrics. The main score, and any metric of the same name, stay as they are."""
    added = {name: value for name, value in other.metrics.items() if name not in grade.metrics}
    return replace(grade, metrics=grade.metrics | added) if grade.status is Status.OK else grade
