"""Turns per-question columns into leaderboard rows, one for each slice of the questions."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from membench_assets.reporting.rows import LeaderboardRow, Unit
from membench_assets.reporting.statistics import intervals
from membench_assets.reporting.statistics.intervals import Floats, Ints, Mask, MeanEstimate
from membench_assets.reporting.statistics.measures import Scores
from membench_assets.reporting.statistics.repeats import count_repeats, shared_noise
from membench_assets.reporting.statistics.slices import Slice
from membench_assets.types import Status

_QUANTILES = {"median": 0.5, "p95": 0.95, "p99": 0.99}


def _rounded(value: float | None) -> float | None:
    """Round off the last bits, which depend on the order of a sum, so that equal results give equal files."""
    return None if value is None else float(f"{value:.10g}")


@dataclass(frozen=True)
class Figures:
    slices: Sequence[Slice]
    cases: Ints
    shared: Mapping[str, Any]  # the fields that all of these rows share
    warm: Mask | None = None  # the times that were measured with the help of a cache

    def under(self, **shared: Any) -> Self:
        return replace(self, shared={**self.shared, **shared})

    def timed(self, warm: Mask) -> Self:
        return replace(self, warm=warm)

    def score(self, metric: str, scores: Scores) -> Iterator[LeaderboardRow]:
        """A mean score. With gaps, the interval spans every score that they could have had."""
        scored = ~np.isnan(scores.values)
        for part in self.slices:
            members = part.members & (scored | scores.gaps)
            known, gaps = members & scored, members & scores.gaps
            if not members.any():
                continue
            repeated = self.under(repeats=count_repeats(scores)) if scores.repeats is not None else self
            if not gaps.any():
                estimate = intervals.widened(self._mean(part, scores.values, known), shared_noise(scores, known))
                if scores.repeats is not None:
                    means = [self._mean(part, one, known).value for one in scores.repeats]
                    repeated = repeated.under(spread=_rounded(float(np.std(means, ddof=1))))
                yield repeated._row(metric, "score", part, estimate, members, known)
                continue
            worst, best = (self._mean(part, np.where(gaps, fill, scores.values), members) for fill in (0.0, 1.0))
            lacking = (scores.grades[index].status for index in np.flatnonzero(gaps).tolist())
            statuses = Counter(Status.UNSCORABLE if status is Status.OK else status for status in lacking)
            bounded = repeated.under(
                bound_low=_rounded(worst.value),
                bound_high=_rounded(best.value),
                gaps=", ".join(f"{count} {status}" for status, count in statuses.most_common()),
            )
            value = self._mean(part, scores.values, known).value if known.any() else None
            yield bounded._row(metric, "score", part, (value, worst.low, best.high), members, known)

    def amount(self, metric: str, unit: Unit, values: Floats) -> Iterator[LeaderboardRow]:
        """A mean of tokens, money or time."""
        return self.ratio(metric, unit, values, np.ones(len(values)))

    def ratio(self, metric: str, unit: Unit, above: Floats, below: Floats) -> Iterator[LeaderboardRow]:
        return self._each(metric, unit, above + below, lambda known: self._ratio(above, below, known))

    def saving(self, metric: str, kept: Floats, whole: Floats) -> Iterator[LeaderboardRow]:
        """The share saved: 1 - sum(kept) / sum(whole)."""

        def estimate(known: Mask) -> MeanEstimate | None:
            if not (share := self._ratio(kept, whole, known)):
                return None
            return MeanEstimate(1 - share.value, *(None if end is None else 1 - end for end in (share.high, share.low)))

        return self._each(metric, "ratio", kept + whole, estimate)

    def latency(self, metric: str, seconds: Floats) -> Iterator[LeaderboardRow]:
        def estimate(share: float, known: Mask) -> MeanEstimate:
            return intervals.quantile(seconds[known], self.cases[known], share)

        for name, share in _QUANTILES.items():
            yield from self._each(f"{metric}_{name}", "seconds", seconds, partial(estimate, share))

    def _each(
        self, metric: str, unit: Unit, values: Floats, estimate: Callable[[Mask], MeanEstimate | None]
    ) -> Iterator[LeaderboardRow]:
        present = ~np.isnan(values)
        for part in self.slices:
            known = part.members & present
            if part.strata is None and known.any() and (found := estimate(known)):
                yield self._row(metric, unit, part, found, part.members, known)

    def _ratio(self, above: Floats, below: Floats, known: Mask) -> MeanEstimate | None:
        return intervals.ratio(above[known], below[known], self.cases[known]) if below[known].any() else None

    def _mean(self, part: Slice, values: Floats, members: Mask) -> MeanEstimate:
        if part.strata is None:
            return intervals.mean_score(values[members], self.cases[members])
        return intervals.mean_of_groups(values[members], self.cases[members], part.strata[members])

    def _row(
        self, metric: str, unit: Unit, part: Slice, estimate: Sequence[float | None], members: Mask, known: Mask
    ) -> LeaderboardRow:
        value, low, high = map(_rounded, estimate)
        return LeaderboardRow(
            **self.shared,
            metric=metric,
            unit=unit,
            question_type=part.name,
            group=part.group,
            value=value,
            ci_low=low,
            ci_high=high,
            n=int(np.count_nonzero(members)),
            n_scored=int(np.count_nonzero(known)),
            cases=int(np.count_nonzero(np.bincount(self.cases[members]))),
            warm=0 if self.warm is None else int(np.count_nonzero(self.warm & known)),
        )
