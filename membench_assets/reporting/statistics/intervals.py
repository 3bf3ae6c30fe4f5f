"""95% intervals and paired tests for questions that come in cases.

Questions of one case share a history, so they are not independent. Every interval here is the wider of two: one
that resamples whole cases (the jackknife, with Student's t on cases - 1 degrees of freedom), and one that treats
questions as independent. The first keeps its coverage with few cases; the second holds when the cases happen to
agree. Nothing is random, so equal results give equal intervals.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05  # a difference with a smaller p-value counts as more than chance

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

_Z = 1.959963984540054


class MeanEstimate(NamedTuple):
    value: float
    low: float | None
    high: float | None


class Variance(NamedTuple):
    """Of an estimate, with its degrees of freedom."""

    value: float
    df: float


class Difference(NamedTuple):
    """The mean of paired differences between scores."""

    value: float
    low: float
    high: float
    p: float  # of no difference on other histories like these
    p_questions: float  # of none on these very histories: it treats questions as independent
    detectable: float  # the smallest true difference that would be significant four times in five

    def negated(self) -> "Difference":
        return self._replace(value=0 - self.value, low=-self.high, high=-self.low)

    def p_above(self, *, these_histories: bool) -> float:
        """The one-sided p of a difference above zero."""
        tail = (self.p_questions if these_histories else self.p) / 2
        return tail if self.value > 0 else 1 - tail


def t_tail(t: float, df: float) -> float:
    """P(|T| > t) for Student's t."""
    from scipy.special import stdtr  # imports in a quarter of the time that scipy.stats takes

    return 2 * float(stdtr(df, -abs(t)))


@lru_cache(maxsize=4096)
def t_critical(df: float, tail: float = ALPHA) -> float:
    """The t that leaves `tail` outside, on both sides together."""
    from scipy.special import stdtrit

    return float(stdtrit(df, 1 - tail / 2))


def _sums(cases: Ints, *columns: Floats) -> list[Floats]:
    """Each column summed by case, for the cases that have a question."""
    present = np.bincount(cases) > 0
    return [np.bincount(cases, weights=column)[present].astype(float) for column in columns]


def _jackknife(left_out: Floats) -> float:
    """The standard error, from the statistic computed without each case in turn."""
    count = len(left_out)
    spread = left_out - left_out.sum() / count
    return math.sqrt((count - 1) / count * float(spread @ spread))


def _mean_error(values: Floats, cases: Ints) -> tuple[float, int]:
    """The standard error of a mean by case, and the number of cases. One case shows no error."""
    totals, sizes = _sums(cases, values, np.ones(len(values)))
    if len(sizes) < 2:
        return 0.0, 1
    return _jackknife((totals.sum() - totals) / (len(values) - sizes)), len(sizes)


def _wilson(p: float, size: float) -> MeanEstimate:
    weight = _Z**2 / size
    centre = (p + weight / 2) / (1 + weight)
    half = math.sqrt(weight * p * (1 - p) + weight**2 / 4) / (1 + weight)
    return MeanEstimate(p, max(min(centre - half, p), 0.0), min(max(centre + half, p), 1.0))


def _score_interval(p: float, variance: float, size: float, error: float, cases: int) -> MeanEstimate:
    """Wilson's interval at the effective sample size: that of independent questions with the same uncertainty."""
    most = p * (1 - p)  # the variance of scores that are all 0 or 1
    if variance < 1e-12:
        # Equal scores cannot show how alike a case's questions are, so each case counts once.
        return _wilson(p, cases if cases > 1 else size)
    # A few imagined questions of the greatest variance keep a small, calm sample from looking certain.
    effective = size * most * (size + 4) / (size * variance + 4 * most)
    if error:
        effective = min(effective, most * (_Z / (t_critical(cases - 1) * error)) ** 2)
    return _wilson(p, effective)


def mean_score(scores: Floats, cases: Ints) -> MeanEstimate:
    """The mean of scores from 0 to 1. `cases` numbers the case of each."""
    p = float(scores.sum()) / len(scores)
    variance = float((scores - p) @ (scores - p)) / len(scores)
    return _score_interval(p, variance, len(scores), *_mean_error(scores, cases))


def mean_of_groups(scores: Floats, cases: Ints, groups: Ints) -> MeanEstimate:
    """The unweighted mean of each group's mean score."""
    sizes = np.bincount(groups)
    means = np.bincount(groups, weights=scores) / np.maximum(sizes, 1)
    weights = 1 / (sizes[groups] * np.count_nonzero(sizes))
    p = float(weights @ scores)
    # Without a case, each of its groups' means moves by the case's residuals over the questions that are left.
    _, pair, in_pair = np.unique(cases * len(sizes) + groups, return_inverse=True, return_counts=True)
    left = np.maximum(sizes[groups] - in_pair[pair], 1) * np.count_nonzero(sizes)
    [moves] = _sums(cases, (scores - means[groups]) / left)
    variance = float(weights @ (scores - p) ** 2)
    return _score_interval(p, variance, 1 / float(weights @ weights), _jackknife(moves), len(moves))


def ratio(above: Floats, below: Floats, cases: Ints) -> MeanEstimate:
    """The ratio of two sums of amounts, with an interval on the log scale, so that it stays above zero.

    There is no interval where leaving one case out empties either sum.
    """
    value = float(above.sum() / below.sum())
    if not value:
        return MeanEstimate(0.0, 0.0, 0.0)
    margins = []
    for tops, bottoms in (above, below), _sums(cases, above, below):
        if len(tops) > 1:
            tops, bottoms = tops.sum() - tops, bottoms.sum() - bottoms
            if min(tops.min(), bottoms.min()) <= 0:
                return MeanEstimate(value, None, None)
            margins.append(t_critical(len(tops) - 1) * _jackknife(np.log(tops / bottoms)))
    if not margins:
        return MeanEstimate(value, None, None)
    return MeanEstimate(value, value / math.exp(max(margins)), value * math.exp(max(margins)))


def quantile(values: Floats, cases: Ints, share: float) -> MeanEstimate:
    """A quantile, with Woodruff's interval: that of the share of values below it, read back through the data.

    An end that lies past the data is None.
    """
    ordered = np.sort(values)
    size, variance = len(values), share * (1 - share)

    def at(place: float) -> float:
        return float(ordered[min(int(place * size), size - 1)])

    error, count = _mean_error((values <= at(share)).astype(float), cases)
    if share != 0.5:
        # A tail has too few values to show how much cases differ. The middle shows it.
        error = max(error, _mean_error((values <= at(0.5)).astype(float), cases)[0] * math.sqrt(variance / 0.25))
    _, *ends = _score_interval(share, variance, size, error, count)
    low, high = (at(end) if end and 0.5 < end * size < size - 0.5 else None for end in ends)
    return MeanEstimate(at(share), low, high)


def _with_noise(error: float, df: float, noise: Sequence[Variance]) -> tuple[float, float]:
    """A standard error with further variances added, and Satterthwaite's degrees of freedom."""
    if not noise:
        return error, df
    parts = [Variance(error**2, df), *noise]
    total = sum(part.value for part in parts)
    return math.sqrt(total), total**2 / sum(part.value**2 / part.df for part in parts)


def widened(score: MeanEstimate, noise: Sequence[Variance]) -> MeanEstimate:
    """The interval of a score, with variances that it did not allow for."""
    if not noise or score.low is None or score.high is None:
        return score

    def margin(own: float) -> float:
        error, df = _with_noise(own / _Z, math.inf, noise)
        return t_critical(df) * error

    low, high = score.value - margin(score.value - score.low), score.value + margin(score.high - score.value)
    return MeanEstimate(score.value, max(low, 0.0), min(high, 1.0))


def paired(differences: Floats, cases: Ints, noise: Sequence[Variance] = ()) -> Difference:
    """Test the mean of differences between two scores of the same questions. `noise` is that of their repeats."""
    value = float(differences.mean())
    squares = float(((differences - value) ** 2).sum())

    def independent(size: int) -> tuple[float, float]:
        # One imagined win and one loss: with them, few disagreements give what McNemar's exact test does.
        return math.sqrt((squares + 2) / (size + 2) / size), max(size - 1, 1)

    views = [independent(len(differences))]
    error, count = _mean_error(differences, cases)
    if count > 1:
        views.append((error, count - 1) if squares > 1e-12 else independent(count))
    views = [_with_noise(*view, noise) for view in views]
    margin = max(t_critical(df) * spread for spread, df in views)
    p_values = [t_tail(value / spread, df) if spread else 0.0 for spread, df in views]
    detectable = max((t_critical(df) + t_critical(df, 0.4)) * spread for spread, df in views)
    low, high = max(value - margin, -1.0), min(value + margin, 1.0)
    return Difference(value, low, high, max(p_values), p_values[0], min(detectable, 1.0))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: the chance of any false finding in the family stays at the level asked for."""
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min((len(p_values) - rank) * p_values[index], 1.0))
        adjusted[index] = highest
    return adjusted
