"""Finds the drafts that are no test of memory: first by their text, and then by asking a reader with no history."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from membench_assets.benchmarks.sources import as_text
from membench_assets.grading.judge import Judge
from membench_assets.grading.scorers.qa import AnswerOverlap
from membench_assets.llm import Estimate, ModelClient, ModelSettings, estimate_blind
from membench_assets.phrases import mentions, plain
from membench_assets.stages.answer import Answering
from membench_assets.stages.drafting.drafts import Draft
from membench_assets.stages.drafting.excerpts import QUESTIONS, REPLY_TOKENS
from membench_assets.stages.grade import JudgeGrader, ScorerGrader, judge_request_sizes
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.readers import built_in_prompt
from membench_assets.tokens import count_tokens
from membench_assets.types import CaseEntry, Failure, Gold, Grade, Question, Recall, Status

_RIGHT_FROM = 0.7  # the F1, or the judge's score, at which a guess is right
_GUESS_TOKENS = 100
_DRAFT_TOKENS = REPLY_TOKENS // QUESTIONS


class Dropped(StrEnum):
    """In the order of the checks. A draft counts under the first that it fails."""

    SURPLUS = "more than were asked for"
    EMPTY = "no question or no answer"
    NO_EVIDENCE = "evidence does not exist"
    UNSUPPORTED = "answer is not in its evidence"
    GIVEN_AWAY = "answer is in the question"
    DUPLICATE = "duplicate"
    GUESSED = "answered with no history"
    UNCHECKED = "could not be checked"


class TextChecks:
    """The checks that need no model, for the drafts of one history in turn."""

    def __init__(self, asked: Sequence[str]) -> None:
        """`asked` are the questions that the history has already."""
        self._seen: set[object] = set(map(plain, asked))

    def fault(self, draft: Draft) -> Dropped | None:
        words, entries = plain(draft.answer).split(), list(filter(None, draft.evidence))
        if not words or plain(draft.question).isspace():
            return Dropped.EMPTY
        if not entries or len(entries) < len(draft.evidence):
            return Dropped.NO_EVIDENCE
        cited = set(plain(" ".join(as_text(part) for one in entries for part in (one.text, one.date))).split())
        if 2 * sum(word in cited for word in words) < len(words):
            return Dropped.UNSUPPORTED
        if mentions(draft.question, draft.answer):
            return Dropped.GIVEN_AWAY
        marks = {plain(draft.question), (plain(draft.answer), frozenset(one.id for one in entries))}
        if marks & self._seen:
            return Dropped.DUPLICATE
        self._seen |= marks
        return None


@dataclass(frozen=True)
class BlindCheck:
    reader: ModelSettings
    judge: Judge | None = None

    @property
    def _answering(self) -> Answering:
        # A reader's usual prompt lets it say that it does not know, and then general knowledge would pass.
        return Answering(self.reader, built_in_prompt("guess"), _GUESS_TOKENS)

    def faults(self, drafts: Sequence[Draft], calls: ModelClient) -> tuple[list[Dropped | None], list[Failure]]:
        """A draft passes only if every grader has scored the reader's guess, and none finds it right."""
        if not drafts:
            return [], []
        questions = _question_set([(one.question, one.answer) for one in drafts])
        answers = self._answering.answer(questions, _no_recalls(questions), calls, "answering with no history")
        graders = [ScorerGrader({"qa": AnswerOverlap()}), *([JudgeGrader(self.judge)] if self.judge else [])]
        graded = [one.grade(questions, answers.rows, calls, "grading") for one in graders]
        failures = answers.failures + [failure for one in graded for failure in one.failures]
        return [_fault(grades) for grades in zip(*(one.rows for one in graded), strict=True)], failures

    def estimate(self, known: Sequence[Draft], unknown: int, calls: ModelClient) -> Estimate:
        """At most what checking takes, of these drafts and of so many that are not written yet."""
        questions, reader = _question_set([(one.question, one.answer) for one in known]), self._answering
        total = calls.estimate(self.reader, reader.requests(questions, _no_recalls(questions)))
        tokens = count_tokens(reader.template) + _DRAFT_TOKENS
        total += estimate_blind(self.reader, unknown, unknown * tokens, _GUESS_TOKENS)
        if self.judge:
            for tokens, limit in judge_request_sizes(self.judge, _question_set([("?", "?")])):
                count = len(known) + unknown
                total += estimate_blind(
                    self.judge.settings, count, count * (tokens + _DRAFT_TOKENS + _GUESS_TOKENS), limit
                )
        return total


def _no_recalls(questions: QuestionSet) -> list[Recall]:
    return [Recall(one.question_id, Status.OK) for one in questions.gold]


def _fault(grades: Sequence[Grade]) -> Dropped | None:
    if any((grade.score or 0) >= _RIGHT_FROM or grade.metrics.get("contains") for grade in grades):
        return Dropped.GUESSED
    return Dropped.UNCHECKED if any(grade.status is not Status.OK for grade in grades) else None


def _question_set(pairs: Sequence[tuple[str, str]]) -> QuestionSet:
    """A case with no history for each question and its answer."""
    cases = [CaseEntry(str(n), "", 0, 0, (Question(str(n), question),)) for n, (question, _) in enumerate(pairs)]
    gold = [Gold(str(n), "untyped", (answer,)) for n, (_, answer) in enumerate(pairs)]
    return QuestionSet(cases, gold, lambda _: ())
