"""The accept rule's error rates, by seeded simulation.

`python -m membench_assets_tests.tuning.evolve.test_rule` prints the table in docs/guides/evolve.md.
"""

import numpy as np
import pytest

from membench_assets.tuning.evolve import rule

ALPHA = 0.05
# Cases, and questions in each, on the unseen side: of LoCoMo at `tuning` 0.2 and 0.6, of LongMemEval-S, and larger.
SHAPES = {
    "1 case of 150": (1, 150),
    "3 cases of 150": (3, 150),
    "50 cases of 1": (50, 1),
    "10 cases of 20": (10, 20),
    "10 cases of 100": (10, 100),
}


def kept_share(shape, searches, candidates, gain=0.0, by_case=0.0):
    """The share of searches in which any candidate is confirmed. Each has passed the screen, as an overfitted one does.

    Scores are 0 or 1, and a candidate differs from the best pipeline on about a quarter of the questions.
    `by_case` is how much its true gain varies between cases.
    """
    random, (count, size) = np.random.default_rng(0), shape
    cases = np.repeat(np.arange(count), size)
    kept = 0
    for _ in range(searches):
        chance = random.beta(0.5, 0.5, len(cases))
        best = (random.random(len(cases)) < chance).astype(float).tolist()
        for failed in range(candidates):
            shift = gain + random.normal(0, by_case, count)[cases]
            moved = np.where(random.random(len(cases)) < 2 * abs(shift), shift > 0, chance)
            candidate = (random.random(len(cases)) < moved).astype(float).tolist()
            if rule.compare(candidate, best, cases.tolist()).p_gain <= rule.confirmation_level(ALPHA, failed):
                kept += 1
                break
    return kept / searches


def test_noise_is_kept_at_about_the_stated_rate():
    assert 0.015 <= kept_share(SHAPES["1 case of 150"], 600, 5) <= ALPHA


def test_a_candidate_that_only_suits_some_cases_is_noise_too():
    searches = 400
    margin = 2 * (ALPHA * (1 - ALPHA) / searches) ** 0.5  # of the simulation itself
    assert kept_share(SHAPES["10 cases of 20"], searches, 3, by_case=0.2) <= ALPHA + margin


def test_with_the_fewest_cases_allowed_a_gain_of_zero_on_average_is_seldom_kept():
    assert kept_share((rule.MIN_CASES, 150), 200, 10, by_case=0.1) <= 0.1


def test_with_what_the_refusal_calls_enough_five_points_mostly_pass():
    assert kept_share(SHAPES["10 cases of 100"], 200, 1, gain=0.05) >= 0.65


def test_a_true_gain_is_kept():
    assert kept_share(SHAPES["1 case of 150"], 200, 1, gain=0.15) >= 0.8


def test_the_levels_of_any_number_of_candidates_add_up_to_alpha():
    assert sum(rule.confirmation_level(ALPHA, failed) for failed in range(10_000)) == pytest.approx(ALPHA, rel=1e-3)


def test_leaving_hard_questions_unscored_gains_nothing():
    best = [1.0, 0.5] * 20
    assert rule.compare([1.0, None] * 20, best, [0] * 40).gain == -0.25
    assert rule.compare(best, [1.0, None] * 20, [0] * 40).gain == 0


if __name__ == "__main__":
    for name, shape in SHAPES.items():
        noise = [kept_share(shape, 2000, candidates) for candidates in (1, 10)]
        noise.append(kept_share(shape, 2000, 10, by_case=0.1))
        power = [kept_share(shape, 1000, 1, gain) for gain in (0.05, 0.1, 0.2)]
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in (*noise, *power))} |")
