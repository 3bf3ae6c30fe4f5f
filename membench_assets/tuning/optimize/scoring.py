"""Scores a prompt on one question, through the stages that `membench run` answers and grades with."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from membench_assets.llm import ModelClient, ModelSettings
from membench_assets.stages.answer import Answering, answer_questions
from membench_assets.stages.grade import Grader, JudgeGrader, ScorerGrader
from membench_assets.stages.question_set import QuestionSet
from membench_assets.tuning.optimize.settings import sampling
from membench_assets.tuning.optimize.stopping import StopOnFailure, stopped
from membench_assets.types import Answer, Grade, Recall, Status

M = TypeVar("M", bound=ModelSettings)

# These stop a search, since they say nothing about a prompt.
# A refusal, or a reply that is empty or too long, may well be its doing.
_FAILURES = (Status.FAILED, Status.NOT_ASKED, Status.TRUNCATED)
_HISTORIES_KEPT = 256


class ScoredAnswer(NamedTuple):
    reply: str
    status: Status
    score: float | None
    reason: str | None
    prompt_tokens: int


def unbatched(model: M) -> M:
    """The model without batching: a search waits for each reply, and a provider's batch can take a day."""
    return model.model_copy(update={"batch": False})


def _for_a_search(grader: Grader) -> Grader:
    """The grader with only its main scorer, or with its judge unbatched."""
    if isinstance(grader, ScorerGrader):
        return ScorerGrader({grader.protocol: grader.scorer})
    assert isinstance(grader, JudgeGrader)
    judge = copy(grader.judge)
    judge.settings = unbatched(judge.settings)
    return JudgeGrader(judge)


class Scoring:
    """Answers and grades single questions under candidate prompts, each once. Threads may share one."""

    def __init__(
        self, questions: QuestionSet, recalls: Iterable[Recall], reader: Answering, grader: Grader, calls: ModelClient
    ) -> None:
        self.stop_on_failure = StopOnFailure()
        self.calls = calls
        cases = {case.id: case for case in questions.cases}
        self.history = lru_cache(_HISTORIES_KEPT)(lambda case_id: questions.history(cases[case_id]))
        self.recalls = {recall.question_id: recall for recall in recalls}
        self.questions = {question.id: (case, question, gold) for case, question, gold in questions.with_gold()}
        self.threads = reader.model.concurrency
        self.on_answer: Callable[[int], None] = lambda count: None
        self._all = replace(questions, history=lambda case: self.history(case.id))
        self._reader = replace(reader, model=unbatched(reader.model))
        self._grader = _for_a_search(grader)
        # Some scorers hold a model or start a process, so they grade one answer at a time.
        self._grading = nullcontext() if grader.model else threading.Lock()
        self._scored: dict[tuple[str, str, int | None], ScoredAnswer] = {}

    def score_all(self, template: str, question_ids: Sequence[str]) -> dict[str, ScoredAnswer]:
        pool = ThreadPoolExecutor(self.threads)
        try:
            return dict(zip(question_ids, pool.map(partial(self.score, template), question_ids), strict=True))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def score(self, template: str, question_id: str, sample: int | None = None) -> ScoredAnswer:
        """`sample` numbers a draw at temperature 1, with which some optimizers explore."""
        key = (template, question_id, sample)
        with self.stop_on_failure.call():
            if key not in self._scored:
                answer = self._answer(template, question_id, sample)
                grade, reply = self._grade(answer), answer.hypothesis or ""
                self._scored[key] = ScoredAnswer(
                    reply, grade.status, grade.score, grade.reason, answer.prompt_tokens or 0
                )
                self.on_answer(len(self._scored))
            return self._scored[key]

    def _answer(self, template: str, question_id: str, sample: int | None) -> Answer:
        model = self._reader.model
        if sample is not None:
            model = sampling(model).model_copy(update={"trial": model.trial + 1 + sample})
        reader = replace(self._reader, model=model, template=template)
        # The whole case, since the longest reply among its questions decides the room that is left for a prompt.
        case = self._all.subset([self.questions[one.id] for one in self.questions[question_id][0].questions])
        [answer], _, failures = answer_questions(reader, case, [self.recalls[question_id]], self.calls, "")
        if answer.status in _FAILURES:
            raise stopped("The reader", answer.status, failures[0].error if failures else "the system's recall failed")
        return answer

    def _grade(self, answer: Answer) -> Grade:
        question = self._all.subset([self.questions[answer.question_id]])
        with self._grading:
            [grade], _, failures = self._grader.grade(question, [answer], self.calls, "")
        if answer.status is Status.OK and grade.status not in (Status.OK, Status.UNSCORABLE):
            who = "The judge" if self._grader.model else "The scorer"
            raise stopped(who, grade.status, failures[0].error if failures else grade.reason)
        return grade
