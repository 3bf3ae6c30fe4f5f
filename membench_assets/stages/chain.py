"""Takes one system through every stage, for a caller that stores nothing between them."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from membench_assets.stages.answer import Answering, answer_questions
from membench_assets.stages.evidence import grade_evidence
from membench_assets.stages.grade import Grader
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.recall import Recalling
from membench_assets.stages.result import StageResult
from membench_assets.systems.base import Services, System
from membench_assets.types import Answer, Failure, Grade, Recall, Status, Usage


@dataclass(frozen=True)
class ChainResult:
    ingests: list[Usage]
    recalls: StageResult[Recall]
    evidence: list[Grade]
    answers: StageResult[Answer] | None  # None if there is no reader, and the system gives no answers itself
    grades: dict[str, StageResult[Grade]]
    failures: list[Failure]  # of every stage in turn, each under its question's id


def run_stages(
    system: System,
    reader: Answering | None,
    graders: Mapping[str, Grader],
    questions: QuestionSet,
    services: Services,
    *,
    label: str,
) -> ChainResult:
    recalling, calls = Recalling(system, services.workspace), services.calls
    memories = recalling.ingesting.ingest(questions.cases, questions.history, calls, label)
    recalls, ingests = recalling.recall(questions, memories.rows, calls, label)
    ingests += [row for row in memories.usage if row.failed]
    by_case = {failure.id: failure for failure in memories.failures}
    explained = {failure.id for failure in recalls.failures}
    failures = [
        replace(by_case[case.id], id=one.id)
        for (case, one), recall in zip(questions.questions(), recalls.rows, strict=True)
        if recall.status is not Status.OK and case.id in by_case and one.id not in explained
    ]
    failures += recalls.failures
    answers, grades = None, {}
    if reader or system.returns == "answer":
        answers = answer_questions(reader, questions, recalls.rows, calls, label)
        grades = {name: one.grade(questions, answers.rows, calls, f"{label}: {name}") for name, one in graders.items()}
        failures += answers.failures + [failure for graded in grades.values() for failure in graded.failures]
    return ChainResult(ingests, recalls, grade_evidence(questions, recalls.rows), answers, grades, failures)
