"""A user's own scorer, named in the config as `my_module:Name`."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Self

from pydantic import PositiveFloat, StrictBool, field_validator

from membench_assets.config import Workspace
from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored, short_name
from membench_assets.llm import ModelClient
from membench_assets.systems.base import SystemFailed
from membench_assets.systems.worker.own_function import (
    FunctionSettings,
    FunctionWorker,
    OwnFunction,
    Role,
    function_name,
)
from membench_assets.types import Status

_VALUES: dict[str, Callable[[Attempt], Any]] = {
    "reply": lambda one: one.reply,
    "answers": lambda one: list(one.gold.answers),
    "question": lambda one: one.question.text,
    "instruction": lambda one: one.question.instruction,
    "question_id": lambda one: one.question.id,
    "question_type": lambda one: one.gold.question_type,
    "question_date": lambda one: one.question.date,
    "user": lambda one: one.question.user,
    "abstention": lambda one: one.gold.abstention,
    "rubric": lambda one: list(one.gold.rubric),
    "details": lambda one: one.gold.details,
    "follow_up_replies": lambda one: list(one.answer.follow_ups),
    "history": lambda one: one.history(),
}
_ONLY_BY_NAME = ("history",)  # it can have millions of tokens
_METRIC = re.compile(r"[^\W\d][\w.@-]{0,59}")
_RULE = "up to 60 letters, digits, `_`, `.`, `@` and `-`, the first of them a letter"


class InvalidScoreError(Exception):
    pass


class OwnScorer(Scorer, FunctionSettings):
    main: StrictBool | str = False  #: `true`, or one of its metrics' names, makes that the main metric
    timeout: PositiveFloat | None = 60  #: seconds for each answer

    _function: OwnFunction
    _worker: FunctionWorker | None = None

    @classmethod
    def named(cls, name: str, written: Mapping[str, Any], workspace: Workspace) -> Self:
        scorer = cls.model_validate(written)
        scorer._function = OwnFunction(function_name(name), Role("score", per_call=_VALUES), scorer, workspace)
        return scorer

    @field_validator("main", mode="before")
    @classmethod
    def _flag_or_metric(cls, main: object) -> object:
        if isinstance(main, str) and main.lower() in ("true", "false"):
            return main.lower() == "true"
        if isinstance(main, bool) or (isinstance(main, str) and _METRIC.fullmatch(main)):
            return main
        raise ValueError(f"expected true, or the name of one of its metrics: {_RULE}")

    @property
    def metric(self) -> str:
        return self.main if isinstance(self.main, str) else short_name(self._function.kind)

    @property
    def own_code(self) -> OwnFunction:
        return self._function

    def check(self) -> None:
        self._function.check_start()

    @contextmanager
    def running(self, calls: ModelClient) -> Iterator[Self]:
        if self._worker:
            yield self
            return
        running = self.model_copy()  # steps that run side by side share this one
        with closing(self._function.worker(calls)) as running._worker:
            yield running
        self._function.check_unchanged()

    def score(self, attempt: Attempt) -> Scores | Unscored:
        worker = self._worker
        assert worker, "it scores only while it is `running`"
        if not worker.running:
            worker.start()
        names = (name for name in _VALUES if name in worker.named or (worker.takes_any and name not in _ONLY_BY_NAME))
        try:
            return self._scores(json.loads(worker.call("score", {name: _VALUES[name](attempt) for name in names})))
        except SystemFailed as error:
            return self._failed(str(error), error.trace)
        except InvalidScoreError as error:
            return self._failed(f"{type(error).__name__}: {error}")

    def _scores(self, value: Any) -> Scores | Unscored:
        given = value if isinstance(value, dict) else {self.metric: value}
        for name, score in given.items():
            if not _METRIC.fullmatch(name):
                raise InvalidScoreError(f"it named a metric {name!r:.80}; a name has {_RULE}")
            if not (score is None or (isinstance(score, int | float) and 0 <= score <= 1)):
                raise InvalidScoreError(f"it gave {score!r:.80} for `{name}`; expected a bool, or a number from 0 to 1")
        if self.main and given and self.metric not in given:
            raise InvalidScoreError(
                f"there is no `{self.metric}` among its metrics, {', '.join(given):.200}. "
                "Name the main one in the config with `main: NAME`"
            )
        scores = {name: float(score) for name, score in given.items() if score is not None}
        if not scores or (self.main and self.metric not in scores):
            return Unscored(Status.UNSCORABLE, f"{self._function.kind} gave no score")
        return scores

    def _failed(self, error: str, trace: str = "") -> Unscored:
        kind = self._function.kind
        return Unscored(Status.FAILED, f"{kind} failed", error=f"{error}, in the scorer {kind}", trace=trace or None)
