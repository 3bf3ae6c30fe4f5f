"""Histories and questions as plain rows, for people who ingest elsewhere."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from membench_assets.stages.question_set import QuestionSet


def item_rows(questions: QuestionSet) -> Iterator[dict[str, Any]]:
    return ({"case_id": case.id, **asdict(item)} for case in questions.cases for item in questions.history(case))


def question_rows(questions: QuestionSet) -> Iterator[dict[str, Any]]:
    for case, question in questions.questions():
        yield {
            "case_id": case.id,
            "question_id": question.id,
            "question": question.text,
            "instruction": question.instruction,
            "follow_ups": question.follow_ups,
            "date": question.date,
        }
