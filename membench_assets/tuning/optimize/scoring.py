"""Scores a prompt on one question, through the very stages that `membench run` answers and grades with."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from membench_assets.grading.base import Attempt, Scorer
from membench_assets.grading.judge import Judge
from membench_assets.llm import ModelClient, ModelSettings
from membench_assets.stages.answer import Answering
from membench_assets.stages.grade import attempts_of, score_answers
from membench_assets.stages.question_set import QuestionSet
from membench_assets.tuning.optimize.halting import Halt, stopped
from membench_assets.tuning.optimize.settings import sampling
from membench_assets.types import Answer, Grade, Recall, Status

M = TypeVar("M", bound=ModelSettings)

# These say nothing about a prompt. A refusal, or a reply that is empty or too long, may well be its doing.
_FAILURES = (Status.FAILED, Status.NOT_ASKED, Status.TRUNCATED)
_HISTORIES_KEPT = 256


class Tried(NamedTuple):
    reply: str
    status: Status
    score: float | None
    reason: str | None
    prompt_tokens: int


def one_at_a_time(model: M) -> M:
    """A search waits for each reply, which a provider's batch can take a day to give."""
    return model.model_copy(update={"batch": False})


class Scoring:
    """Threads may share one."""

    def __init__(
        self,
        asked: QuestionSet,
        recalls: Iterable[Recall],
        answering: Answering,
        grader: Scorer | Judge,
        calls: ModelClient,
    ) -> None:
        self.halt = Halt()
        self.calls = calls
        self.history = lru_cache(_HISTORIES_KEPT)(lambda case_id: asked.history(self._cases[case_id]))
        self.recalls = {recall.question_id: recall for recall in recalls}
        self.questions = {question.id: (case, question) for case, question in asked.questions()}
        self.gold = {gold.question_id: gold for gold in asked.gold}
        self.threads = answering.model.concurrency
        self.on_answer: Callable[[int], None] = lambda count: None
        self._cases = {case.id: case for case in asked.cases}
        self._answering = replace(answering, model=one_at_a_time(answering.model))
        self._grader = copy(grader)
        if isinstance(self._grader, Judge):
            self._grader.settings = one_at_a_time(self._grader.settings)
        self._scoring = threading.Lock()
        self._tried: dict[tuple[str, str, int | None], Tried] = {}

    def try_all(self, template: str, question_ids: Sequence[str]) -> dict[str, Tried]:
        pool = ThreadPoolExecutor(self.threads)
        try:
            return dict(zip(question_ids, pool.map(partial(self.try_one, template), question_ids), strict=True))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def try_one(self, template: str, question_id: str, sample: int | None = None) -> Tried:
        """`sample` numbers a draw at temperature 1, with which some optimizers explore."""
        key = (template, question_id, sample)
        with self.halt.call():
            if key not in self._tried:
                asked = self._asked(question_id)
                answer = self._answer(asked, template, question_id, sample)
                [attempt] = (one for one in attempts_of(asked, [answer]) if one.question.id == question_id)
                grade = self._grade(attempt)
                self._tried[key] = Tried(
                    attempt.reply, grade.status, grade.score, grade.reason, answer.prompt_tokens or 0
                )
                self.on_answer(len(self._tried))
            return self._tried[key]

    def _asked(self, question_id: str) -> QuestionSet:
        """The whole case, since its other questions have a say in the room that is left for a prompt."""
        case, _ = self.questions[question_id]
        return QuestionSet([case], [self.gold[one.id] for one in case.questions], lambda case: self.history(case.id))

    def _answer(self, asked: QuestionSet, template: str, question_id: str, sample: int | None) -> Answer:
        model = self._answering.model
        if sample is not None:
            model = sampling(model).model_copy(update={"trial": model.trial + 1 + sample})
        recalls = {question.id: Recall(question.id, Status.NOT_ASKED) for _, question in asked.questions()}
        recalls[question_id] = self.recalls[question_id]
        results = replace(self._answering, model=model, template=template).answer(asked, recalls, self.calls, "")
        [result] = (one for one in results if one.answer.question_id == question_id)
        if result.answer.status in _FAILURES:
            error = result.failure.error if result.failure else "the system's recall failed"
            raise stopped("The reader", result.answer.status, error)
        return result.answer

    def _grade(self, attempt: Attempt) -> Grade:
        if isinstance(self._grader, Judge):
            [judgement] = self._grader.grade([attempt], self.calls)
            grade, who = judgement.grade, "The judge"
            error = judgement.failure.error if judgement.failure else grade.reason
        else:
            with self._scoring:  # some scorers hold a model or start a process
                [grade] = score_answers(self._grader, [attempt])
            who, error = "The scorer", grade.reason
        if attempt.answer.status is Status.OK and grade.status not in (Status.OK, Status.UNSCORABLE):
            raise stopped(who, grade.status, error)
        return grade
