"""Builds grade rows, so that every grader rounds alike and none scores a failure."""

from typing import Any

from membench_assets.grading.base import Attempt, Scores, Unscored
from membench_assets.types import Gold, Grade, Status

DIGITS = 6  # the last bits of a float differ between machines, and files must not


def scored(gold: Gold, scores: Scores, metric: str, **fields: Any) -> Grade:
    metrics = {name: round(float(value), DIGITS) for name, value in scores.items()}
    return Grade(gold.question_id, gold.question_type, Status.OK, metrics[metric], metrics, **fields)


def unscored(gold: Gold, why: Unscored, **fields: Any) -> Grade:
    return Grade(gold.question_id, gold.question_type, why.status, None, reason=why.reason, **fields)


def unanswered(attempt: Attempt) -> Unscored | None:
    """Why there is nothing to grade, if the reader gave no answer."""
    status = attempt.answer.status
    return None if status is Status.OK else Unscored(status, "there is no answer to grade")
