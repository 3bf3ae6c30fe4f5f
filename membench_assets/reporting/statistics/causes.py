"""Why each wrong answer went wrong."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from membench_assets.reporting.evidence import dropped_evidence
from membench_assets.reporting.results import EARLIER_RULES, Entry, Grading, Reading
from membench_assets.reporting.statistics.measures import passed
from membench_assets.types import Answer, Gold, Grade, Recall, Status


class WrongAnswerCause(StrEnum):
    """Why an answer was wrong. It gets the first of these that applies."""

    GOLD_ERROR = "known gold error"
    JUDGES_DISAGREE = "judges disagree"
    NOT_ABSTAINED = "did not abstain"
    NOT_RECALLED = "evidence not recalled"
    CUT = "recalled but cut to fit"
    MISREAD = "recalled but misread"
    UNKNOWN = "no evidence to check"


def verdicts(reading: Reading) -> list[Grading]:
    """The gradings that say whether an answer is right: by judges, then model-free, and last an import's own."""
    found = [grading for grading in reading.gradings if grading.rates_correctness]
    return sorted(
        found, key=lambda one: (one.came_with_import, one.judge.endswith(EARLIER_RULES), one.judge == "metrics")
    )


def causes(gold: Sequence[Gold], entry: Entry, reading: Reading, grading: Grading) -> list[WrongAnswerCause | None]:
    """A cause for each question that `grading` failed, and None for those that it passed or could not score."""
    others = [other for other in verdicts(reading) if other is not grading]

    def cause(index: int, grade: Grade) -> WrongAnswerCause:
        if gold[index].erratum:
            return WrongAnswerCause.GOLD_ERROR
        if max(grade.votes, default=0) == 1 or any(passed(other.grades[index]) for other in others):
            return WrongAnswerCause.JUDGES_DISAGREE
        if gold[index].abstention:
            return WrongAnswerCause.NOT_ABSTAINED
        if not (entry.evidence and entry.recalls) or entry.evidence[index].status != Status.OK:
            return WrongAnswerCause.UNKNOWN
        return _from_evidence(gold[index], entry.recalls[index], entry.evidence[index], reading.answers[index])

    if not grading.rates_correctness:
        return [None] * len(gold)
    return [cause(index, grade) if passed(grade) is False else None for index, grade in enumerate(grading.grades)]


def recall_cause(gold: Gold, recall: Recall, evidence: Grade) -> WrongAnswerCause | None:
    """Why a recall lacks some of its evidence. None if it has all, or has no grade."""
    if evidence.score is None or evidence.score == 1:
        return None
    held = [{*passage.sources, passage.item} for passage in recall.passages]
    returned = set(gold.evidence) <= set(recall.over_budget).union(*held)
    return WrongAnswerCause.CUT if returned else WrongAnswerCause.NOT_RECALLED


def count_causes(gold: Sequence[Gold], entry: Entry, reading: Reading, grading: Grading) -> Counter[WrongAnswerCause]:
    """How many headline questions each cause lost."""
    found = causes(gold, entry, reading, grading)
    return Counter(cause for one, cause in zip(gold, found, strict=True) if cause and one.headline)


def _from_evidence(gold: Gold, recall: Recall, evidence: Grade, answer: Answer) -> WrongAnswerCause:
    dropped = dropped_evidence(gold, recall, answer)
    return recall_cause(gold, recall, evidence) or (WrongAnswerCause.CUT if dropped else WrongAnswerCause.MISREAD)
