"""What graders receive, what every model-free scorer provides, and the rows that they return."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from membench_assets.config import Settings
from membench_assets.types import Answer, Gold, Grade, Question, Status

if TYPE_CHECKING:
    from membench_assets.llm import ModelClient
    from membench_assets.systems.worker.own_function import OwnFunction

DIGITS = 6  # the last bits of a float differ between machines, and files must not
ANY_SCRIPT = "any-script"  # the `protocol` of a grade to which the official scorer would give other scores


@dataclass(frozen=True)
class Attempt:
    """One answer to grade."""

    question: Question
    gold: Gold
    answer: Answer
    history: Callable[[], str] = str  # renders the whole history, for the few protocols that read it

    @property
    def reply(self) -> str:
        return self.answer.hypothesis or ""


@dataclass(frozen=True)
class Unscored:
    """Why an answer has no score. Never a zero."""

    status: Status
    reason: str
    error: str | None = None  # may quote the question, so it goes to the log of errors and not into the grade
    trace: str | None = None


Scores = Mapping[str, float]  # each from 0 to 1; the scorer's `metric` is among them


class Scorer(Settings, ABC):
    """A model-free scorer. Its fields are the `scorer_options` of a benchmark's spec."""

    VERSION: ClassVar[int] = 1  # bump it when the same answer gets another score
    METRIC: ClassVar[str]
    NEEDS: ClassVar[str | None] = None  # a key of the gold's details that only its own benchmarks give
    READS_CUT_OFF: ClassVar[bool] = False  # for tasks in which running on to the token limit is itself the result

    @property
    def metric(self) -> str:
        """The main metric, which becomes a grade's `score`."""
        return self.METRIC

    @property
    def own_code(self) -> "OwnFunction | None":
        """The user's own code that it runs."""
        return None

    def running(self, calls: "ModelClient") -> AbstractContextManager["Scorer"]:
        """The scorer to use within the block, with any process that it needs."""
        return nullcontext(self)

    def official(self) -> "Scorer":
        """The scorer exactly as its authors published it, where this one also reads other languages and scripts."""
        return self

    @abstractmethod
    def score(self, attempt: Attempt) -> Scores | Unscored: ...

    def score_all(self, attempts: Iterable[Attempt]) -> Iterator[Scores | Unscored]:
        """One result for each attempt, in order. Override it to batch, or to share a worker."""
        return map(self.score, attempts)

    def check(self) -> None:
        """Raise if it cannot run on this machine."""


def short_name(scorer: str) -> str:
    """A scorer's name as part of a metric's: `my_scorer:ExactDate` is `exact_date`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|-", "_", scorer.rpartition(":")[2]).lower()


def scored(gold: Gold, scores: Scores, metric: str, **fields: Any) -> Grade:
    metrics = {name: round(float(value), DIGITS) for name, value in scores.items()}
    return Grade(gold.question_id, gold.question_type, Status.OK, metrics[metric], metrics, **fields)


def unscored(gold: Gold, why: Unscored, **fields: Any) -> Grade:
    return Grade(gold.question_id, gold.question_type, why.status, None, reason=why.reason, **fields)


def unanswered(attempt: Attempt) -> Unscored | None:
    """Why there is nothing to grade, if the reader gave no answer."""
    status = attempt.answer.status
    return None if status is Status.OK else Unscored(status, "there is no answer to grade")
