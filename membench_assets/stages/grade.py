"""Grades answers with a model-free scorer."""

from collections.abc import Iterable
from itertools import tee

from membench_assets.grading.base import Attempt, Scorer, Unscored
from membench_assets.grading.rows import scored, unanswered, unscored
from membench_assets.types import Grade, Status

VERSION = 1


def score_answers(scorer: Scorer, attempts: Iterable[Attempt]) -> list[Grade]:
    """One grade for each attempt. An answer that is not `ok` never reaches the scorer."""
    attempts, ahead = tee(attempts)
    results = scorer.score_all(attempt for attempt in ahead if attempt.answer.status is Status.OK)
    grades = []
    for attempt in attempts:
        result = unanswered(attempt) or next(results)
        if isinstance(result, Unscored):
            grades.append(unscored(attempt.gold, result))
        else:
            grades.append(scored(attempt.gold, result, scorer.metric))
    # Running the scorer to its end lets it close a worker that it shares between attempts.
    if next(results, None) is not None:
        raise ValueError(f"{type(scorer).__name__} gave more results than there are answers")
    return grades
