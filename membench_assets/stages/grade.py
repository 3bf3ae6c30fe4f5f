"""Grades answers: by a benchmark's model-free scorers, or by a judge."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import tee
from typing import Any

from msgspec.structs import replace

from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.grading import SCORERS
from membench_assets.grading.base import ANY_SCRIPT, Attempt, Scorer, Unscored, scored, short_name, unanswered, unscored
from membench_assets.grading.judge import Judge
from membench_assets.llm import ModelClient
from membench_assets.progress import track
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.result import QuestionOutcome, StageResult, collect
from membench_assets.store.files import fingerprint
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Answer, CaseEntry, Failure, Grade, Question, Status

VERSION = 1

_Outcome = QuestionOutcome[Grade]


class Grader(ABC):
    recipe: dict[str, Any]
    protocol: str
    protocol_hash: str
    metric: str  # the main one: what a grade's `score` holds
    model: str | None = None

    @abstractmethod
    def grade(
        self, questions: QuestionSet, answers: Sequence[Answer], calls: ModelClient, label: str
    ) -> StageResult[Grade]:
        """A grade for each question. One that has no answer stays unscored, with the answer's status."""

    def check(self) -> None:  # noqa: B027
        """Raise if it cannot grade on this machine."""

    def running(self, calls: ModelClient) -> AbstractContextManager["Grader"]:
        """The grader for many calls of `grade`, one at a time: it starts a user's scorer once for them all."""
        return nullcontext(self)


class ScorerGrader(Grader):
    def __init__(self, scorers: Mapping[str, Scorer]) -> None:
        """The first scorer is the main one; the others only add metrics."""
        self._scorers = scorers
        self.scorer = next(iter(scorers.values()))
        main, *others = (
            {"scorer": name, "version": one.VERSION, "settings": one.recipe()} for name, one in scorers.items()
        )
        code = {name: one.own_code.identity for name, one in scorers.items() if one.own_code}
        self.recipe = {**main, **({"scorers": others} if others else {}), "stages": {"grade": VERSION}}
        self.recipe |= {"code": code} if code else {}
        # A further scorer of the user's can change under its name, so it too makes another column.
        column = [main, [one for one in others if one["scorer"] in code], code] if code else main
        self.protocol, self.protocol_hash, self.metric = next(iter(scorers)), fingerprint(column), self.scorer.metric
        self.reads_any_script = any(one.official() is not one for one in scorers.values())
        self.runs_own_code = bool(code)

    @contextmanager
    def running(self, calls: ModelClient) -> Iterator["ScorerGrader"]:
        with ExitStack() as stack:
            yield ScorerGrader({name: stack.enter_context(one.running(calls)) for name, one in self._scorers.items()})

    def grade(
        self, questions: QuestionSet, answers: Sequence[Answer], calls: ModelClient, label: str
    ) -> StageResult[Grade]:
        def score(scorer: Scorer) -> list[_Outcome]:
            with scorer.running(calls) as running:
                return _outcomes(running, track(attempts_of(questions, answers), label, len(questions.gold)))

        outcomes = score(self.scorer)
        if (official := self.scorer.official()) is not self.scorer:
            pairs = zip(outcomes, score_answers(official, attempts_of(questions, answers)), strict=True)
            outcomes = [
                (one if one == theirs else replace(one, protocol=ANY_SCRIPT), None, failure)
                for (one, _, failure), theirs in pairs
            ]
        for name, other in list(self._scorers.items())[1:]:
            prefix = short_name(name) if self.runs_own_code else None
            outcomes = [_with_metrics(*pair, prefix) for pair in zip(outcomes, score(other), strict=True)]
        if self.runs_own_code:  # so that tables name the new code even if it gives the same scores
            outcomes = [(replace(one, protocol_hash=self.protocol_hash), None, failure) for one, _, failure in outcomes]
        return collect(outcomes)

    def check(self) -> None:
        for scorer in self._scorers.values():
            scorer.check()


class JudgeGrader(Grader):
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.recipe, self.metric, self.model = judge.recipe(), judge.protocol.metric, judge.settings.model
        self.protocol, self.protocol_hash = judge.protocol_name, judge.protocol_hash

    def grade(
        self, questions: QuestionSet, answers: Sequence[Answer], calls: ModelClient, label: str
    ) -> StageResult[Grade]:
        return collect(track(self.judge.grade(attempts_of(questions, answers), calls), label, len(questions.gold)))


def create_scorers(
    spec: BenchmarkSpec,
    written: Mapping[str, Mapping[str, Any] | None],
    blaming: Callable[[str], AbstractContextManager[object]] = nullcontext,
    workspace: Workspace | None = None,
) -> dict[str, Scorer]:
    """The main scorer, then the others. That is the benchmark's own, unless a user's in `written` says `main`.

    `blaming` says where a scorer's mistake was written. A user's scorer is looked for in `workspace`.
    """
    defaults = {spec.scorer: spec.scorer_options} if spec.scorer else {}
    entries = {name: {**defaults.get(name, {}), **(written.get(name) or {})} for name in {**defaults, **written}}
    scorers: dict[str, Scorer] = {}
    main = None
    for name, settings in entries.items():
        with blaming(name):
            if ":" not in name:
                scorers[name] = SCORERS[name].model_validate(settings)
                continue
            from membench_assets.grading.scorers.own import OwnScorer

            assert workspace, "a user's scorer needs their project"
            own = OwnScorer.named(name, settings, workspace)
            if (kind := own.own_code.kind) in scorers:
                raise MembenchError(f"`{kind}` is listed twice")
            if own.main and main:
                raise MembenchError(f"only one scorer can be `main`, and `{main}` is")
            scorers[kind], main = own, kind if own.main else main
    if main:
        scorers = {main: scorers[main], **scorers}
    elif (first := next(iter(scorers), "")) and scorers[first].own_code:  # the benchmark has no scorer of its own
        scorers[first] = scorers[first].model_copy(update={"main": True})
    return {name: scorer.official() for name, scorer in scorers.items()} if spec.is_published else scorers


def judge_request_sizes(judge: Judge, questions: QuestionSet) -> list[tuple[int, int | None]]:
    """For estimates before there are answers: each request's tokens without its answer, and its reply's limit."""
    blanks = [
        Answer(q.id, "?", None, Status.OK, follow_ups=("?",) * len(q.follow_ups)) for _, q in questions.questions()
    ]
    requests = judge.requests(attempts_of(questions, blanks))
    return [(sum(count_tokens(message.content) for message in one.messages), one.max_tokens) for one in requests]


def attempts_of(questions: QuestionSet, answers: Iterable[Answer]) -> Iterator[Attempt]:
    """Pair each question with its answer by id, since a closed round may have answered other questions."""
    by_id, attempt = {answer.question_id: answer for answer in answers}, attempt_maker(questions)
    for _, question in questions.questions():
        yield attempt(by_id.get(question.id) or Answer(question.id, None, None, Status.MISSING))


def attempt_maker(questions: QuestionSet) -> Callable[[Answer], Attempt]:
    """Gives an answer its question, gold and history."""
    by_id = {question.id: (case, question, gold) for case, question, gold in questions.with_gold()}

    def history(case: CaseEntry, question: Question) -> str:
        return Context(questions.history(case)).render(questions.visible(case, question))

    def attempt(answer: Answer) -> Attempt:
        case, question, gold = by_id[answer.question_id]
        return Attempt(question, gold, answer, partial(history, case, question))

    return attempt


def score_answers(scorer: Scorer, attempts: Iterable[Attempt]) -> list[Grade]:
    """One grade for each attempt. A failure never reaches the scorer, nor a cut-off reply unless it asks for those."""
    return [grade for grade, _, _ in _outcomes(scorer, attempts)]


def _outcomes(scorer: Scorer, attempts: Iterable[Attempt]) -> list[_Outcome]:
    def withheld(attempt: Attempt) -> Unscored | None:
        reads_it = scorer.READS_CUT_OFF and attempt.answer.status is Status.CUT_OFF
        if not reads_it and (why := unanswered(attempt)):
            return why
        if scorer.NEEDS and scorer.NEEDS not in attempt.gold.details:
            return Unscored(Status.UNSCORABLE, f"the question has no {scorer.NEEDS.replace('_', ' ')}")
        return None

    attempts, ahead = tee(attempts)
    results = scorer.score_all(attempt for attempt in ahead if not withheld(attempt))
    outcomes: list[_Outcome] = []
    for attempt in attempts:
        result = withheld(attempt) or next(results)
        if isinstance(result, Unscored):
            failure = Failure(attempt.question.id, result.status, result.error, result.trace) if result.error else None
            outcomes.append((unscored(attempt.gold, result), None, failure))
        else:
            # A further scorer of the user's need not say which of its metrics is its main one.
            metric = next(iter(result)) if scorer.own_code and scorer.metric not in result else scorer.metric
            outcomes.append((scored(attempt.gold, result, metric), None, None))
    # Running the scorer to its end lets it close a worker that it shares between attempts.
    if next(results, None) is not None:
        raise ValueError(f"{type(scorer).__name__} gave more results than there are answers")
    return outcomes


def _with_metrics(outcome: _Outcome, further: _Outcome, prefix: str | None) -> _Outcome:
    """Add another scorer's metrics. One whose name is taken gets the `prefix`, or without one is left out.

    If that scorer failed, so has the question: otherwise its metrics would be means over fewer, with no gap to show it.
    """
    (grade, _, _), (other, _, failure) = outcome, further
    if grade.status is not Status.OK:
        return outcome
    if failure:
        return further
    named = {
        f"{prefix}_{name}" if prefix and name in grade.metrics else name: one for name, one in other.metrics.items()
    }
    added = {name: value for name, value in named.items() if name not in grade.metrics}
    return replace(grade, metrics=grade.metrics | added), None, None
