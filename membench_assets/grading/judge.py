"""Grades answers with a model, by a protocol."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple, Self

from pydantic import Field, field_validator

from membench_assets.config import Names, Workspace
from membench_assets.grading.base import DIGITS, Attempt, Unscored, scored, unanswered, unscored
from membench_assets.grading.ordering import order_score
from membench_assets.grading.probes import Probe, order_probes, protocol_probes
from membench_assets.grading.protocol import BUILT_IN, find_protocol, read_protocol
from membench_assets.grading.verdicts import Verdict
from membench_assets.llm import ModelClient, ModelSettings, Reply, Request, usage_of
from membench_assets.store.files import fingerprint, read_text
from membench_assets.types import Failure, Gold, Grade, Status, Usage

VERSION = 1


class JudgeSettings(ModelSettings):
    OPERATIONAL = ModelSettings.OPERATIONAL | {"benchmarks", "protocol"}  # the protocol enters recipes by its hash

    benchmarks: Names | None = None  #: those that it runs on; by default all
    #: a name, `official` or a `.yaml` file, or one for each benchmark; by default the benchmark's
    protocol: str | dict[str, str] | None = None
    #: an odd number of calls for each answer. `score` is their mean, `label` their majority
    votes: int = Field(default=1, ge=1, le=99)

    @field_validator("votes")
    @classmethod
    def _odd(cls, votes: int) -> int:
        if votes % 2 == 0:
            raise ValueError("use an odd number, so that the votes cannot tie")
        return votes

    def protocol_for(self, benchmark: str) -> str | None:
        return self.protocol.get(benchmark) if isinstance(self.protocol, dict) else self.protocol


class Judgement(NamedTuple):
    grade: Grade
    usage: Usage | None = None  # None where no model was asked
    failure: Failure | None = None


@dataclass(frozen=True)
class _AnswerPlan:
    """The judge's calls for one answer, or why it is skipped."""

    gold: Gold
    asks: list[tuple[Probe, int]] = field(default_factory=list)  # each with its vote, the lines last
    lines: int | None = None  # how many of them place a line among the rubric's events
    skipped: Unscored | None = None


class Judge:
    """A model and a protocol, on one benchmark. Making one downloads nothing and calls no model."""

    def __init__(
        self,
        settings: JudgeSettings,
        workspace: Workspace,
        written: str | None,
        default: str | None,
        options: Mapping[str, Any],
    ) -> None:
        """`written` is the judge's choice of protocol; `default` and `options` are the benchmark's."""
        self.settings = settings
        self._workspace = workspace
        path = find_protocol(written, default, workspace)
        self.protocol_name = path.stem
        self.protocol = read_protocol(path)
        orders = options.get("kendall_tau") and self.protocol.each == "nugget"
        self._order_prompt = read_text(BUILT_IN / "event-order.txt") if orders else None
        self.protocol_hash = fingerprint([VERSION, self.protocol.recipe(), self._order_prompt])

    def recipe(self) -> dict[str, Any]:
        return {"protocol": self.protocol_name, "protocol_hash": self.protocol_hash, "judge": self.settings.recipe()}

    def format_1_recipe(self) -> dict[str, Any]:
        return self.recipe() | {"judge": self.settings.format_1_recipe()}

    def on_trial(self, trial: int) -> Self:
        """A copy of the judge whose calls have their own cache keys."""
        again = copy(self)
        again.settings = self.settings.model_copy(update={"trial": trial})
        return again

    def covered(self, attempts: Iterable[Attempt]) -> Iterator[Attempt]:
        """The attempts that the protocol can grade."""
        prompts = self.protocol.all_prompts(self._workspace)
        return (one for one in attempts if not isinstance(protocol_probes(self.protocol, prompts, one), Unscored))

    def requests(self, attempts: Iterable[Attempt]) -> Iterator[Request]:
        """The requests that `grade` would send."""
        return _requests(self._plan(attempts))

    def asking_ahead(self, calls: ModelClient) -> Callable[[Attempt], None]:
        """Starts the calls that `grade` will make for an attempt."""
        prompts = self.protocol.all_prompts(self._workspace)
        return lambda attempt: calls.ask_ahead(self.settings, _requests([self._plan_one(prompts, attempt)]))

    def grade(self, attempts: Iterable[Attempt], calls: ModelClient) -> Iterator[Judgement]:
        """One judgement for each attempt, in order. One failed call leaves its whole answer unscored."""
        plan = self._plan(attempts)
        replies = calls.ask(self.settings, _requests(plan))
        for work in plan:
            yield self._judgement(work, list(islice(replies, len(work.asks))))
        next(replies, None)  # lets `ask` finish

    def _plan(self, attempts: Iterable[Attempt]) -> list[_AnswerPlan]:
        prompts = self.protocol.all_prompts(self._workspace)
        return [self._plan_one(prompts, attempt) for attempt in attempts]

    def _plan_one(self, prompts: Mapping[str, str | None], attempt: Attempt) -> _AnswerPlan:
        probes = unanswered(attempt) or protocol_probes(self.protocol, prompts, attempt)
        if isinstance(probes, Unscored):
            return _AnswerPlan(attempt.gold, skipped=probes)
        asks = [(probe, vote) for vote in range(self.settings.votes) for probe in probes]
        lines = order_probes(self._order_prompt, attempt) if self._order_prompt else None
        asks += [(probe, 0) for probe in lines or ()]
        return _AnswerPlan(attempt.gold, asks, None if lines is None else len(lines))

    def _judgement(self, work: _AnswerPlan, replies: Sequence[Reply]) -> Judgement:
        stamp = {"protocol": self.protocol_name, "protocol_hash": self.protocol_hash}
        if work.skipped:
            return Judgement(unscored(work.gold, work.skipped, **stamp))
        usage = usage_of(work.gold.question_id, replies)
        verdicts = []
        for (probe, _), reply in zip(work.asks, replies, strict=True):
            verdict = probe.read(reply.text) if reply.status is Status.OK else None
            if verdict is None:
                status = Status.UNREADABLE if reply.status is Status.OK else reply.status
                failure = Failure(work.gold.question_id, status, reply.error or "no verdict", reply.raw or reply.text)
                grade = unscored(work.gold, Unscored(status, "the judge gave no verdict"), **stamp)
                return Judgement(grade, usage, failure)
            verdicts.append(verdict)
        return Judgement(self._tally(work, verdicts, stamp), usage)

    def _tally(self, work: _AnswerPlan, verdicts: list[Verdict], stamp: Mapping[str, str]) -> Grade:
        protocol, votes = self.protocol, self.settings.votes
        parts = (len(verdicts) - (work.lines or 0)) // votes
        ballots = [verdicts[vote * parts : (vote + 1) * parts] for vote in range(votes)]
        by_vote = [fmean(verdict.score for verdict in ballot) for ballot in ballots]
        by_part = [fmean(verdict.score for verdict in part) for part in zip(*ballots, strict=True)]
        score = fmean(by_vote)
        # The vote in the middle is the majority's, wherever there are two outcomes.
        middle = ballots[sorted(range(votes), key=by_vote.__getitem__)[votes // 2]]

        scores = {protocol.metric: score}
        label: bool | str | None = None
        if protocol.pass_at is not None:
            label = scores["pass_rate"] = round(score, DIGITS) >= protocol.pass_at
        elif parts == 1 and set(protocol.verdicts.values()) == {0, 1}:
            label = middle[0].word if protocol.keep_verdict else middle[0].score == 1
            if votes > 1:
                scores["majority"] = middle[0].score
        if protocol.each == "turn" and parts > 1:
            scores |= {f"{protocol.metric}_turn_{turn}": part for turn, part in enumerate(by_part, start=1)}
        if work.lines is not None:
            events = [int(verdict.word) for verdict in verdicts[parts * votes :]]
            scores["kendall_tau"] = order_score(len(work.gold.rubric), [n - 1 if n else None for n in events])
        return scored(
            work.gold,
            scores,
            protocol.metric,
            label=label,
            nuggets=_rounded(by_part) if protocol.each == "nugget" else (),
            votes=_rounded(by_vote) if votes > 1 else (),
            reason=" ".join(verdict.reason for verdict in middle if verdict.reason) or None,
            **stamp,
        )


def _requests(plan: Iterable[_AnswerPlan]) -> Iterator[Request]:
    return (probe.request(vote) for work in plan for probe, vote in work.asks)


def _rounded(scores: Iterable[float]) -> tuple[float, ...]:
    return tuple(round(score, DIGITS) for score in scores)
