"""Asks a judge again about answers that it has graded, to see whether it still grades them alike."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from msgspec import Struct

from membench_assets.grading.agreement import outcome
from membench_assets.grading.base import DIGITS, Attempt
from membench_assets.grading.judge import Judge, Judgement
from membench_assets.llm import ModelClient
from membench_assets.store.files import fingerprint
from membench_assets.types import Grade

FORMAT = 1


@dataclass(frozen=True)
class GradedAnswer:
    """An answer with the grade that stands in the results."""

    benchmark: str
    judge: Judge
    attempt: Attempt
    grade: Grade
    model: str | None  # the one that really gave the grade

    @property
    def key(self) -> str:
        return fingerprint([self.benchmark, self.grade.question_id, self.attempt.reply])


class Change(Struct, frozen=True):
    benchmark: str
    question_id: str
    before: float
    after: float


class Recheck(Struct, frozen=True, kw_only=True):
    """A row of `drift.jsonl`: one judge, on one night."""

    format: int = FORMAT
    time: str
    judge: str
    judge_hash: str  # of its settings and protocols
    sample_hash: str
    n: int
    n_scored: int
    drift: float | None  # the mean change of a grade: with pass and fail, the share of verdicts that flipped
    changes: tuple[Change, ...]
    models_before: tuple[str, ...]
    models: tuple[str, ...]
    cost: float | None

    def warning(self, tolerance: float) -> str | None:
        if self.drift is not None and self.drift > tolerance:
            return (
                f"Judge `{self.judge}` drifted: it changed {len(self.changes):,} of {self.n_scored:,} grades, "
                f"by {self.drift:.1%} overall, and {tolerance:.1%} is tolerated."
            )
        if self.models_before and (new := set(self.models).difference(self.models_before)):
            return f"Judge `{self.judge}` is now answered by {min(new)}, not {', '.join(self.models_before)}."
        if self.n_scored < self.n:
            return (
                f"Judge `{self.judge}` gave no verdict on {self.n - self.n_scored:,} of the {self.n:,} in its sample."
            )
        return None


def fixed_sample(graded: Iterable[GradedAnswer], size: int) -> list[GradedAnswer]:
    """A sample by hash, which stays the same while the answers do. Equal answers of several systems count once."""
    distinct = {one.key: one for one in graded if one.grade.score is not None}
    return sorted((distinct[key] for key in heapq.nsmallest(size, distinct)), key=lambda one: one.benchmark)


def recheck(name: str, judge_hash: str, sample: Sequence[GradedAnswer], calls: ModelClient, time: str) -> Recheck:
    """Grade the sample again under a new trial, which misses the cache and leaves the cached replies alone."""
    trial = int(fingerprint(time)[:7], 16)
    judgements: list[Judgement] = []
    for judge, some in groupby(sample, key=lambda one: one.judge):
        judgements += judge.on_trial(trial).grade((one.attempt for one in some), calls)
    pairs = [
        Change(one.benchmark, one.grade.question_id, before, after)
        for one, again in zip(sample, judgements, strict=True)
        if (before := outcome(one.grade)) is not None and (after := outcome(again.grade)) is not None
    ]
    usage = [again.usage for again in judgements if again.usage]
    costs = [row.cost for row in usage if row.cost is not None]
    return Recheck(
        time=time,
        judge=name,
        judge_hash=judge_hash,
        sample_hash=fingerprint([one.key for one in sample]),
        n=len(sample),
        n_scored=len(pairs),
        drift=round(fmean(abs(pair.after - pair.before) for pair in pairs), DIGITS) if pairs else None,
        changes=tuple(pair for pair in pairs if pair.after != pair.before),
        models_before=tuple(sorted({one.model for one in sample if one.model})),
        models=tuple(sorted({row.model for row in usage if row.model})),
        cost=round(sum(costs), 12) if len(costs) == len(usage) else None,
    )
