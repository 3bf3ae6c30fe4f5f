"""How often `gate` fails a change, by seeded simulation.

`python -m membench_assets_tests.reporting.statistics.test_regression` prints the manual's figures.
"""

import numpy as np

from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.reporting.results import Entry, SplitResults
from membench_assets.reporting.statistics.regression import Outcome, Thresholds, check_scores, overall_outcome
from membench_assets.reporting.statistics.sides import Side
from membench_assets.types import CaseEntry, Gold, Grade, Question, Status

SIZE = 300
IDS = list(map(str, range(SIZE)))
CASES = [
    CaseEntry(str(n), "", 0, 0, tuple(Question(one, "") for one in ids)) for n, ids in enumerate((IDS[:150], IDS[150:]))
]
RESULTS = SplitResults("b", "tuning", BenchmarkSpec("", None, None), CASES, [Gold(one, "t") for one in IDS], list, ())
GRADES = [[Grade(one, "t", Status.OK, score, {"evidence_all": score}) for score in (0.0, 1.0)] for one in IDS]


def failed_share(changes, drop=0.0, scores=1, repeats=1, luck=0.0):
    """`luck` is the standard deviation of what moves a whole run."""
    random = np.random.default_rng(0)

    def side(chance, shift):
        def entry():
            own = shift + random.normal(0, luck)
            right = random.random(SIZE) < np.where(random.random(SIZE) < 2 * abs(own), own > 0, chance)
            return [both[one] for both, one in zip(GRADES, right.tolist(), strict=True)]

        further = [Entry("s", evidence=entry()) for _ in range(repeats - 1)]
        return Side(RESULTS, Entry("s", evidence=entry(), further=further), ("latest",))

    def outcome():
        chances = random.beta(0.5, 0.5, (scores, SIZE))
        return overall_outcome(check_scores([(side(one, 0), side(one, -drop)) for one in chances], Thresholds()))

    return sum(outcome() is Outcome.WORSE for _ in range(changes)) / changes


def test_false_alarms_stay_near_alpha_however_many_scores_there_are():
    assert 0.02 <= failed_share(400) <= 0.075
    assert failed_share(150, scores=5) <= 0.09


def test_a_drop_of_ten_points_is_found():
    assert failed_share(100, drop=0.1) >= 0.9


def test_repeats_tell_a_lucky_run_from_a_change():
    assert failed_share(200, luck=0.04) > 0.15
    assert failed_share(150, luck=0.04, repeats=5) < 0.1


if __name__ == "__main__":
    for name, setting in {
        "One score": {},
        "Five scores": {"scores": 5},
        "One score, 3 repeats": {"repeats": 3},
        "A whole run varies by 4 points": {"luck": 0.04},
        "The same, 3 repeats": {"luck": 0.04, "repeats": 3},
    }.items():
        print(f"| {name} | {' | '.join(f'{failed_share(2000, drop, **setting):.1%}' for drop in (0, 0.05, 0.1))} |")
