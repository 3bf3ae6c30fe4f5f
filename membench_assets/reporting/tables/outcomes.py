"""One flat record for each question, recall, answer and grade: what the database and the report's exports hold."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any

from msgspec import Struct

from membench_assets.grading.leaks import LEAK_BY_ID, LEAK_BY_TEXT
from membench_assets.reporting.evidence import rank_grades, read_grades
from membench_assets.reporting.results import Entry, SplitResults
from membench_assets.reporting.statistics.causes import causes
from membench_assets.reporting.statistics.measures import passed
from membench_assets.types import Answer, Grade, Recall, Usage


class FlatRecord(Struct, frozen=True, kw_only=True):
    benchmark: str
    split: str
    question_id: str


class QuestionRecord(FlatRecord, frozen=True, kw_only=True):
    case_id: str
    question_type: str
    headline: bool
    abstention: bool
    evidence: Sequence[int]
    question: str | None = None
    asked_on: datetime | None = None
    gold: Sequence[str] | None = None
    rubric: Sequence[str] | None = None
    erratum: str | None = None


class SystemRecord(FlatRecord, frozen=True, kw_only=True):
    round: int | None
    system: str
    status: str
    attempt: int = 1


class RecallRecord(SystemRecord, frozen=True, kw_only=True):
    tokens: int | None
    items: Sequence[int | None]  # by rank; None for a passage that the system wrote
    evidence_all: float | None
    evidence_share: float | None
    evidence_mrr: float | None
    seconds: float | None
    warm: bool | None
    cost: float | None
    estimated_price: bool
    leak_by_id: float | None
    leak_by_text: float | None


class AnswerRecord(SystemRecord, frozen=True, kw_only=True):
    reader: str
    hypothesis: str | None
    prompt_tokens: int | None
    dropped: int
    evidence_read: float | None
    output_tokens: int | None
    seconds: float | None
    cost: float | None
    estimated_price: bool


class GradeRecord(SystemRecord, frozen=True, kw_only=True):
    reader: str
    judge: str
    protocol: str
    protocol_hash: str
    metric: str
    score: float | None
    passed: bool | None
    cause: str | None
    reason: str | None


class Outcomes:
    """Records of several splits. Those of a split that is not `readable` hold no text."""

    def __init__(self, splits: Sequence[SplitResults]) -> None:
        self._splits = splits

    def questions(self) -> Iterator[QuestionRecord]:
        for results in self._splits:
            questions = {question.id: (case, question) for case in results.cases for question in case.questions}
            for gold in results.gold:
                case, question = questions[gold.question_id]
                yield QuestionRecord(
                    benchmark=results.benchmark,
                    split=results.split,
                    question_id=question.id,
                    case_id=case.id,
                    question_type=gold.question_type,
                    headline=gold.headline,
                    abstention=gold.abstention,
                    evidence=gold.evidence,
                    question=question.text if results.readable else None,
                    asked_on=question.date and question.date.replace(tzinfo=None),
                    gold=gold.answers if results.readable else None,
                    rubric=gold.rubric if results.readable else None,
                    erratum=gold.erratum if results.readable else None,
                )

    def recalls(self) -> Iterator[RecallRecord]:
        for results, entry in self._entries():
            usage = _by_id(entry.recall_usage)
            graded = entry.evidence[: len(entry.recalls)], rank_grades(results.gold, entry)
            for recall, evidence, ranks in zip_longest(entry.recalls, *graded):
                spent = usage.get(recall.question_id)
                metrics = evidence.metrics if evidence else {}
                yield RecallRecord(
                    **_whose(results, entry, recall),
                    tokens=recall.tokens,
                    items=[passage.item for passage in recall.passages],
                    evidence_all=metrics.get("evidence_all"),
                    evidence_share=metrics.get("evidence_share"),
                    evidence_mrr=ranks.metrics.get("evidence_mrr") if ranks else None,
                    seconds=spent.seconds if spent else None,
                    warm=spent.warm if spent else None,
                    cost=spent.cost if spent else None,
                    estimated_price=bool(spent and spent.estimated_price),
                    leak_by_id=metrics.get(LEAK_BY_ID),
                    leak_by_text=metrics.get(LEAK_BY_TEXT),
                )

    def answers(self) -> Iterator[AnswerRecord]:
        for results, entry in self._entries():
            for reading in entry.readings:
                usage = _by_id(reading.usage)
                for answer, read in zip_longest(reading.answers, read_grades(results.gold, entry, reading)):
                    spent = usage.get(answer.question_id)
                    yield AnswerRecord(
                        **_whose(results, entry, answer),
                        reader=reading.reader,
                        hypothesis=answer.hypothesis if results.readable else None,
                        prompt_tokens=answer.prompt_tokens,
                        dropped=answer.dropped,
                        evidence_read=read.metrics.get("evidence_read") if read else None,
                        output_tokens=spent.output_tokens if spent else None,
                        seconds=spent.seconds if spent else None,
                        cost=spent.cost if spent else None,
                        estimated_price=bool(spent and spent.estimated_price),
                    )

    def grades(self) -> Iterator[GradeRecord]:
        for results, entry in self._entries():
            for reading, grading in entry.graded():
                for grade, cause in zip(grading.grades, causes(results.gold, entry, reading, grading), strict=True):
                    yield GradeRecord(
                        **_whose(results, entry, grade),
                        reader=reading.reader,
                        judge=grading.judge,
                        protocol=grading.protocol,
                        protocol_hash=grading.protocol_hash,
                        metric=grading.metric,
                        score=grade.score,
                        passed=passed(grade) if grading.rates_correctness else None,
                        cause=cause.value if cause else None,
                        reason=grade.reason if results.readable else None,
                    )

    def _entries(self) -> Iterator[tuple[SplitResults, Entry]]:
        return ((results, entry) for results in self._splits for entry in results.entries)


def _whose(results: SplitResults, entry: Entry, row: Recall | Answer | Grade) -> dict[str, Any]:
    """The fields of a `SystemRecord`."""
    return {
        "benchmark": results.benchmark,
        "split": results.split,
        "question_id": row.question_id,
        "round": entry.round,
        "attempt": entry.attempt,
        "system": entry.system,
        "status": row.status.value,
    }


def _by_id(usage: Sequence[Usage]) -> dict[str, Usage]:
    return {row.id: row for row in usage}
