"""Coverage and error rates, by seeded simulation. Run as a script, it prints the table in the docs."""

import numpy as np
import pytest
from scipy import stats

from membench_assets.reporting.statistics import intervals

RUNS = 600
FLOOR = 0.93  # 95%, less two standard errors of the simulation

# Cases, mean questions in each, true mean, correlation within a case.
DESIGNS = [
    (2, 150, 0.7, 0.02),
    (3, 20, 0.5, 0.2),
    (3, 100, 0.9, 0.8),
    (8, 150, 0.85, 0.05),
    (10, 20, 0.97, 0.05),
    (35, 20, 0.6, 0.2),
    (10, 1, 0.9, 0.01),
    (100, 1, 0.5, 0.01),
]


def draw_cases(random, count, size):
    sizes = np.ones(count, int) if size == 1 else random.integers(size // 2, size * 3 // 2, count)
    return np.repeat(np.arange(count), sizes)


def draw_scores(random, cases, mean, correlation):
    weight = 1 / correlation - 1
    rates = random.beta(mean * weight, (1 - mean) * weight, cases.max() + 1)
    return (random.random(len(cases)) < rates[cases]).astype(float)


def coverage(count, size, mean, correlation, runs=RUNS, clustered=True):
    random = np.random.default_rng(1)
    held = 0
    for _ in range(runs):
        cases = draw_cases(random, count, size)
        scores = draw_scores(random, cases, mean, correlation)
        _, low, high = intervals.mean_score(scores, cases if clustered else np.arange(len(cases)))
        held += low <= mean <= high
    return held / runs


def false_findings(count, size, mean, correlation, runs=RUNS):
    """Two systems that are equally good, each with its own luck in each case."""
    random = np.random.default_rng(2)
    found = 0
    for _ in range(runs):
        cases = draw_cases(random, count, size)
        first, second = (draw_scores(random, cases, mean, correlation) for _ in range(2))
        found += intervals.paired(first - second, cases).p < 0.05
    return found / runs


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_intervals_hold_the_true_mean(design):
    assert coverage(*design) >= FLOOR


def test_intervals_are_not_needlessly_wide():
    assert coverage(100, 1, 0.5, 0.01) < 0.975
    assert coverage(35, 20, 0.6, 0.2) < 0.975


def test_ignoring_cases_would_fail_the_same_simulation():
    assert coverage(8, 150, 0.85, 0.05, clustered=False) < 0.7


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_equal_systems_are_seldom_called_different(design):
    assert false_findings(*design) <= 1 - FLOOR


def test_the_detectable_difference_is_found_four_times_in_five():
    random, cases = np.random.default_rng(3), np.arange(400)

    def test(lead):
        return intervals.paired(random.choice([1.0, -1.0, 0.0], 400, p=[0.1 + lead / 2, 0.1 - lead / 2, 0.8]), cases)

    detectable = np.mean([test(0).detectable for _ in range(50)])
    assert 0.74 <= np.mean([test(detectable).p < 0.05 for _ in range(RUNS)]) <= 0.86


def test_amounts_quantiles_and_means_of_types_hold_their_true_values():
    random = np.random.default_rng(4)
    spread = np.hypot(0.3, 0.5)
    held = []
    for _ in range(RUNS):
        cases = draw_cases(random, 10, 30)
        amounts = np.exp(random.normal(0, 0.3, 10)[cases] + random.normal(0, 0.5, len(cases)))
        types = random.choice(3, len(cases), p=[0.7, 0.2, 0.1])
        scores = draw_scores(random, cases, 0.8, 0.05) * (random.random(len(cases)) < np.array([1, 0.5, 0.75])[types])
        estimates = {
            np.exp(spread**2 / 2): intervals.ratio(amounts, np.ones(len(cases)), cases),
            1.0: intervals.quantile(amounts, cases, 0.5),
            np.exp(1.645 * spread): intervals.quantile(amounts, cases, 0.95),
            0.6: intervals.mean_of_groups(scores, cases, types),
        }
        held.append([one.low <= true <= (one.high or np.inf) for true, one in estimates.items()])
    assert np.mean(held, axis=0).min() >= FLOOR


@pytest.mark.parametrize("score", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("count", [1, 2, 30])
def test_equal_scores_never_look_certain(score, count):
    value, low, high = intervals.mean_score(np.full(30, score), np.arange(30) % count)
    assert 0 <= low <= value == score <= high <= 1
    assert high - low > 0.1


def test_a_single_question_and_no_difference():
    assert intervals.mean_score(np.ones(1), np.zeros(1, int)).low == pytest.approx(0.2065, abs=1e-4)
    same = intervals.paired(np.zeros(50), np.arange(50) % 5)
    assert same.p == 1
    assert same.low < 0 < same.high
    assert intervals.paired(np.ones(1), np.zeros(1, int)).p > 0.05


def test_independent_verdicts_get_wilsons_interval():
    expected = stats.binomtest(400, 500).proportion_ci(method="wilson")
    _, low, high = intervals.mean_score((np.arange(500) < 400).astype(float), np.arange(500))
    assert (low, high) == pytest.approx((expected.low, expected.high), abs=3e-4)


@pytest.mark.parametrize("df", [1, 2, 3, 4, 9, 100, 1985])
def test_students_t_agrees_with_scipy(df):
    assert intervals.t_critical(df) == pytest.approx(stats.t.isf(0.025, df))
    assert intervals.t_tail(1.7, df) == pytest.approx(2 * stats.t.sf(1.7, df))


def test_a_quantile_past_the_data_has_an_open_end():
    assert intervals.quantile(np.arange(20.0), np.arange(20), 0.99).high is None
    assert intervals.quantile(np.arange(2000.0), np.arange(2000), 0.99).high < 1999


def test_holm():
    assert intervals.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


if __name__ == "__main__":
    for design in DESIGNS:
        rates = coverage(*design, 5000), coverage(*design, 5000, clustered=False), false_findings(*design, 5000)
        print("|", " | ".join([*map(str, design), *(f"{rate:.1%}" for rate in rates)]), "|")
