"""What one run of an optimizer found."""

from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from membench_assets.tuning.optimize.settings import OptimizeRun


class ScorePair(Struct, frozen=True):
    """One question's score under the prompt that the search started from, and under the one that it found."""

    question_id: str
    case: str
    before: float
    after: float | None  # None where the new prompt got no answer that could be scored
    tokens_before: int
    tokens_after: int


class OptimizeResult(Struct, frozen=True):
    """`result.json`. It quotes no question, so that it can be published."""

    run: OptimizeRun
    metric: str
    reworded: bool
    demos: int
    train: int
    left_out: int  # questions that had no score to begin with
    validation: list[ScorePair]
    test: list[ScorePair]
    format: int = 1

    @property
    def changed(self) -> bool:
        return self.reworded or self.demos > 0


def mean_before(pairs: Sequence[ScorePair]) -> float:
    return round(fmean(pair.before for pair in pairs), 6)


def mean_after(pairs: Sequence[ScorePair]) -> float | None:
    """The new prompt's mean, or None if there is a gap: a mean of the rest would flatter it."""
    scores = [pair.after for pair in pairs if pair.after is not None]
    return round(fmean(scores), 6) if len(scores) == len(pairs) else None
