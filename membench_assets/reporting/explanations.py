"""What became of one question under one system, and which questions it failed."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from membench_assets.grading.leaks import LEAKS
from membench_assets.grading.retrieval import covers
from membench_assets.reporting.results import Entry, Reading, SplitResults
from membench_assets.reporting.rows import system_label
from membench_assets.reporting.statistics.causes import causes, recall_cause, verdicts
from membench_assets.reporting.statistics.measures import passed
from membench_assets.reporting.statistics.sides import Side
from membench_assets.systems.context import Context
from membench_assets.types import Gold, Item, Passage, Question, Recall, Status


class Fate(StrEnum):
    RECALLED = "recalled"
    SOURCE = "a source of the system's text"
    IN_PART = "recalled in part"
    OVER_BUDGET = "returned, but over the budget"
    MISSED = "not recalled"
    NO_RECALL = "no recall"
    UNKNOWN = "not known: the system names no sources"


class StepError(Struct, frozen=True):
    asset: str
    reader: str | None  # None if it arose before any reader
    text: str

    def __str__(self) -> str:
        return f"{self.asset}: {self.text}"


class EvidencePiece(Struct, frozen=True):
    item: int
    fate: Fate
    rank: int | None  # from 1, among the passages that were kept
    text: str


class Verdict(Struct, frozen=True):
    judge: str
    metric: str
    status: Status
    score: float | None
    passed: bool | None
    reason: str | None


class ExplainedAnswer(Struct, frozen=True):
    reader: str
    status: Status
    text: str | None
    dropped: int  # the lowest ranked passages, which did not fit the reader's window
    cause: str | None
    verdicts: list[Verdict]


class Explanation(Struct, frozen=True, kw_only=True):
    benchmark: str
    split: str
    system: str
    question_id: str
    question_type: str
    question: Question
    gold: Gold
    status: Status | None  # of the recall. Imported answers have none
    passages: int
    tokens: int | None
    evidence: list[EvidencePiece]
    leaks: list[str]
    context: str
    answers: list[ExplainedAnswer]
    errors: Sequence[str] = ()


class Listed(Struct, frozen=True):
    """A question that a column of scores failed, or that it won or lost against another."""

    benchmark: str
    split: str
    column: str
    cause: str
    question_id: str
    question_type: str
    question: str


def explain(results: SplitResults, entry: Entry, question_id: str) -> Explanation:
    index = next(index for index, gold in enumerate(results.gold) if gold.question_id == question_id)
    case, question = next((case, one) for case in results.cases for one in case.questions if one.id == question_id)
    gold, context = results.gold[index], Context(results.history(case))
    recall = entry.recalls[index] if entry.recalls else None
    graded = entry.evidence[index].metrics if entry.evidence else {}
    return Explanation(
        benchmark=results.benchmark,
        split=results.split,
        system=system_label(entry),
        question_id=question_id,
        question_type=gold.question_type,
        question=question,
        gold=gold,
        status=recall.status if recall else None,
        passages=len(recall.passages) if recall else 0,
        tokens=recall.tokens if recall else None,
        evidence=[
            EvidencePiece(item, *fate_of(context.history[item], recall), context.render([Passage(item)]))
            for item in gold.evidence
        ],
        leaks=[name for name in LEAKS if graded.get(name)],
        context=recall.prompt or context.render(recall.passages) if recall else "",
        answers=[_answer(results, entry, reading, index) for reading in entry.readings],
    )


def failures(side: Side) -> Iterator[Listed]:
    """Each question that has no score, a wrong answer, a leak or, with no reader, evidence that is missing."""
    results, entry = side.results, side.entry
    if side.reading and side.grading:
        grades, why = side.grading.grades, causes(results.gold, entry, side.reading, side.grading)
    else:
        grades, why = entry.evidence, list(map(recall_cause, results.gold, entry.recalls, entry.evidence))
    found: dict[str, str] = {}
    for index, (grade, cause) in enumerate(zip(grades, why, strict=True)):
        if grade.status not in (Status.OK, Status.UNSCORABLE):
            found[grade.question_id] = f"not scored: {grade.status}"
        elif entry.evidence and any(entry.evidence[index].metrics.get(name) for name in LEAKS):
            found[grade.question_id] = "leaked"
        elif cause:
            found[grade.question_id] = cause.value
    return listed(results, side.name, found)


def listed(results: SplitResults, column: str, causes: dict[str, str]) -> Iterator[Listed]:
    """The questions that `causes` has, by their ids."""
    texts = {question.id: question.text for case in results.cases for question in case.questions}
    for gold in (gold for gold in results.gold if gold.question_id in causes):
        asked = gold.question_id, gold.question_type, texts[gold.question_id]
        yield Listed(results.benchmark, results.split, column, causes[gold.question_id], *asked)


def fate_of(item: Item, recall: Recall | None) -> tuple[Fate, int | None]:
    """What became of a piece of evidence, and the rank of the first passage that has any of it."""
    if recall is None or recall.status is not Status.OK:
        return Fate.NO_RECALL, None
    ranked = [
        (rank, one) for rank, one in enumerate(recall.passages, 1) if one.item == item.id or item.id in one.sources
    ]
    if spans := [one.span or (0, len(item.text)) for _, one in ranked if one.item == item.id]:
        return Fate.RECALLED if covers(spans, item.text) else Fate.IN_PART, ranked[0][0]
    if ranked:
        return Fate.SOURCE, ranked[0][0]
    if item.id in recall.over_budget:
        return Fate.OVER_BUDGET, None
    named = not recall.passages or any(one.item is not None or one.sources for one in recall.passages)
    own_text = (recall.prompt or recall.answer) and not recall.passages
    return Fate.MISSED if named and not own_text else Fate.UNKNOWN, None


def _answer(results: SplitResults, entry: Entry, reading: Reading, index: int) -> ExplainedAnswer:
    answer, first = reading.answers[index], next(iter(verdicts(reading)), None)
    cause = causes(results.gold, entry, reading, first)[index] if first else None
    grades = [(grading, grading.grades[index]) for grading in reading.gradings]
    return ExplainedAnswer(
        reading.reader,
        answer.status,
        answer.hypothesis and "\n\n".join((answer.hypothesis, *answer.follow_ups)),
        answer.dropped,
        cause.value if cause else None,
        [
            Verdict(
                by.judge, by.metric, one.status, one.score, passed(one) if by.rates_correctness else None, one.reason
            )
            for by, one in grades
        ],
    )
