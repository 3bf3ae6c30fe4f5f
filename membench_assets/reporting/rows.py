"""A row of the leaderboard: one figure, with its n, interval, system, reader and judge."""

from typing import Literal

from msgspec import Struct

from membench_assets.reporting.results import Entry

OVERALL = "overall"
COMBINED = "tuning+heldout"
BLIND = "blind baseline"  # the `system` of a guess at multiple choice. No real one has a space in its name

Unit = Literal["score", "ratio", "tokens", "usd", "seconds", "calls", "rank"]
Group = Literal["overall", "type", "apart", "subset", "distance"]


class LeaderboardRow(Struct, frozen=True, kw_only=True):
    """`value` rests on `n_scored` of `n` questions. Where they differ, the true score lies within the bounds."""

    benchmark: str
    split: str
    round: int | None
    system: str
    reader: str | None = None
    judge: str | None = None
    protocol: str | None = None
    metric: str
    question_type: str
    value: float | None
    ci_low: float | None = None
    ci_high: float | None = None
    n: int
    n_scored: int
    bound_low: float | None = None  # if every gap scored 0
    bound_high: float | None = None  # if every gap scored 1
    gaps: str | None = None  # why questions have no score, such as `2 failed, 1 refused`
    cases: int
    unit: Unit = "score"
    group: Group  # what kind of slice `question_type` names
    main: bool = False  # the metric that this judge's `score` holds
    threshold: float | None = None  # of a pass, unless the judge gave its own verdict
    reader_model: str | None = None
    judge_model: str | None = None
    protocol_hash: str | None = None
    ceiling: bool = False
    imported: bool = False
    closed: bool = False
    looks: int = 0
    notes: tuple[str, ...] = ()
    attempt: int = 1  # which try of its round it is
    closed_by: str | None = None
    warm: int = 0  # of a time: how many of `n_scored` were measured with the help of a cache
    estimated_price: bool = False  # of a cost: it uses a vendor's price for a model on another host
    repeats: int = 1  # of a score: how many independent runs it is the mean of
    spread: float | None = None  # the standard deviation between them
    earlier_data: bool = False  # a round on another version of the questions than the table's

    @property
    def complete(self) -> bool:
        return self.n_scored == self.n

    @property
    def label(self) -> str:
        return system_label(self)


def system_label(of: LeaderboardRow | Entry) -> str:
    """The system, with its round and whatever sets it apart from the ranked ones."""
    marks = [f"round {of.round}"] if of.round else []
    marks += [f"try {of.attempt}"] if of.attempt > 1 else []
    marks += [mark for mark in ("ceiling", "imported", "closed") if getattr(of, mark)]
    return f"{of.system} ({', '.join(marks)})" if marks else of.system
