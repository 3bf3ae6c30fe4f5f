"""Whether present results are worse than a baseline's, on the very same histories."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from pydantic import Field, NonNegativeFloat

from membench_assets.config import Settings
from membench_assets.grading.leaks import LEAKS
from membench_assets.reporting.formats import plural
from membench_assets.reporting.results import LOWER_IS_BETTER
from membench_assets.reporting.rows import LeaderboardRow, Unit
from membench_assets.reporting.statistics.intervals import ALPHA, Mask, holm
from membench_assets.reporting.statistics.leads import Column, lead
from membench_assets.reporting.statistics.measures import Scores
from membench_assets.reporting.statistics.repeats import missing_repeats
from membench_assets.reporting.statistics.sides import Side
from membench_assets.reporting.statistics.slices import case_numbers, headline

# The leaderboard's metrics that each threshold applies to: a system's, and a reader's.
AMOUNTS = {
    "max_tokens_rise": ("context_tokens", "prompt_tokens"),
    "max_cost_rise": ("ingest_cost", "cost"),
    "max_latency_rise": ("recall_latency_median", "latency_median"),
}
_JITTER = 0.005  # seconds by which a median may rise whatever the threshold


class Thresholds(Settings):
    """A drop is in points, and a rise in percent. An amount with no threshold is not checked."""

    max_score_drop: float = Field(default=0, ge=0, le=100)
    max_tokens_rise: NonNegativeFloat | None = None
    max_cost_rise: NonNegativeFloat | None = None
    max_latency_rise: NonNegativeFloat | None = None
    alpha: float = Field(default=ALPHA, gt=0, le=0.5)


class Outcome(StrEnum):
    WORSE = "worse"
    UNKNOWN = "cannot tell"
    PASSED = "passed"


class GateCheck(Struct, frozen=True, kw_only=True):
    benchmark: str
    split: str
    column: str  # SYSTEM[/READER[/JUDGE]]
    metric: str
    outcome: Outcome
    reason: str = ""
    unit: Unit = "score"
    baseline: float | None = None
    current: float | None = None
    n: int | None = None
    won: int | None = None
    lost: int | None = None
    p: float | None = None  # of being worse on these histories, one-sided, with Holm's correction over the scores
    lost_ids: tuple[str, ...] = ()  # none where they are held out


def overall_outcome(checks: Sequence[GateCheck]) -> Outcome:
    found = {check.outcome for check in checks} or {Outcome.UNKNOWN}
    return next(outcome for outcome in Outcome if outcome in found)


def column_name(side: Side) -> str:
    return "/".join(filter(None, (side.system, side.reader, side.judge)))


def cannot_tell(side: Side, reason: str, metric: str | None = None) -> GateCheck:
    benchmark, split = side.place
    metric = metric or next(iter(side.metrics()), "")
    return GateCheck(
        benchmark=benchmark,
        split=split,
        column=column_name(side),
        metric=metric,
        outcome=Outcome.UNKNOWN,
        reason=reason,
    )


def check_scores(pairs: Sequence[tuple[Side, Side]], thresholds: Thresholds) -> list[GateCheck]:
    """Each pair is a baseline's column and the present one, on the same questions. Leaks count as scores."""
    checks = [check for pair in pairs for check in _tested(*pair)]
    # A column that has not changed cannot raise a false alarm, so it costs the others no power.
    family = [index for index, check in enumerate(checks) if check.p is not None]
    for index, p in zip(family, holm([checks[index].p or 0.0 for index in family]), strict=True):
        check = checks[index]
        assert check.baseline is not None and check.current is not None
        drop = (check.baseline - check.current) * (-100 if check.metric in LOWER_IS_BETTER else 100)
        worse = p < thresholds.alpha and drop > thresholds.max_score_drop
        checks[index] = replace(check, p=p, outcome=Outcome.WORSE if worse else check.outcome)
    return checks


def check_amount(before: LeaderboardRow | None, now: LeaderboardRow | None, percent: float) -> GateCheck:
    """Tokens and cost are exact for these questions, so they need no test."""
    row = before or now
    assert row
    (old, new), outcome, reason = (one.value if one else None for one in (before, now)), Outcome.UNKNOWN, ""
    if before is None or now is None or old is None or new is None:
        reason = f"it is not known for the {'present results' if old is not None else 'baseline'}"
    elif bool(before.warm) != bool(now.warm):
        reason = f"only the {'baseline' if before.warm else 'present'} time had the help of a cache"
    else:
        allowed = max(old * (1 + percent / 100), old + _JITTER * (row.unit == "seconds"))
        outcome, reason = (Outcome.WORSE, f"over {percent:g}% more") if new > allowed else (Outcome.PASSED, "")
    return GateCheck(
        benchmark=row.benchmark,
        split=row.split,
        column="/".join(filter(None, (row.system, row.reader))),
        metric=row.metric,
        outcome=outcome,
        reason=reason,
        unit=row.unit,
        baseline=old,
        current=new,
        n=row.n,
    )


def _tested(before: Side, now: Side) -> Iterator[GateCheck]:
    if before.grading and now.grading:
        judges = [(one.model, one.protocol_hash) for one in (before.grading, now.grading)]
        if judges[0] != judges[1]:
            changed = "model" if judges[0][0] != judges[1][0] else "rules"
            yield cannot_tell(before, f"another judge: its {changed} changed. Export a new baseline")
            return
    old, new = before.metrics(), now.metrics()
    for metric in (name for place, name in enumerate(old) if not place or name in LEAKS):
        if metric in new:
            yield _test(before, now, metric, old[metric], new[metric])
        else:
            yield cannot_tell(before, "the present results have no such score", metric)


def _test(before: Side, now: Side, metric: str, old: Scores, new: Scores) -> GateCheck:
    """A gap is filled as kindly as can be, so a result that is worse even then is worse."""
    # A score that the baseline has and the change has lost is a gap, whatever the reason.
    new = Scores(new.values, np.isnan(new.values), new.grades, new.repeats)
    columns = Column("baseline", metric, old), Column("now", metric, new)
    if not (found := lead(*columns, headline(now.results), case_numbers(now.results))):
        return cannot_tell(before, "no question has a score on both sides", metric)
    gaps, left_out = int(found.gaps.sum()), int(found.left_out.sum())
    doubts = [f"gaps: {plural(gaps, 'question')} with no score, counted in the change's favour"] * bool(gaps)
    doubts += [
        f"gaps: {has} of {wanted} repeats"
        for side in (before, now)
        for reader, has, wanted in missing_repeats(side.entry)
        if reader == side.reader
    ]
    remarks = [f"{plural(left_out, 'question')} that neither side can score left out"] * bool(left_out)
    return replace(
        cannot_tell(before, "; ".join(doubts + remarks), metric),
        outcome=Outcome.UNKNOWN if doubts else Outcome.PASSED,
        baseline=found.worst.a,
        current=found.worst.b,
        n=found.worst.n,
        won=int(found.lost.sum()),
        lost=int(found.won.sum()),
        p=found.worst.lead.p_above(these_histories=True) if (found.won | found.lost).any() else None,
        lost_ids=_ids(now, found.won),
    )


def _ids(side: Side, members: Mask) -> tuple[str, ...]:
    gold = side.results.gold if side.results.readable else ()
    return tuple(one.question_id for one, member in zip(gold, members, strict=False) if member)
