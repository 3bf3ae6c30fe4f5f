"""Grades answers with a model-free scorer."""

from collections.abc import Iterable
from itertools import tee

from membench_assets.grading.base import Attempt, Scorer, Unscored
from membench_assets.grading.rows import scored, unanswered, unscored
from membench_assets.types import Grade, Status

VERSION = 1


def score_answers(scorer: Scorer, attempts: Iterable[Attempt]) -> list[Grade]:
    """One grade for each attempt. A failure never reaches the scorer, nor a cut-off reply unless it asks for those."""
    reads_cut_off = getattr(scorer, "READS_CUT_OFF", False)

    def withheld(attempt: Attempt) -> Unscored | None:
        return None if reads_cut_off and attempt.answer.status is Status.CUT_OFF else unanswered(attempt)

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
