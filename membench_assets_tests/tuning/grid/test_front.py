import pytest

from membench_assets.errors import MembenchError
from membench_assets.tuning.grid.front import pareto_front, winner
from membench_assets.tuning.grid.search import SearchRow


def rows(*points):
    return [SearchRow({"k": k}, tokens, whole, whole, 0, None, None, 10) for k, (tokens, whole) in enumerate(points)]


def test_the_front_holds_what_nothing_cheaper_or_equal_beats():
    found = rows((300, 0.9), (100, 0.4), (100, 0.5), (200, 0.5), (400, 0.8))
    assert [row.recall["k"] for row in pareto_front(found)] == [2, 0]


def test_the_winner_has_the_best_mean_over_benchmarks_and_then_the_fewest_tokens():
    one, other = rows((100, 0.75), (300, 0.5), (200, 0.5)), rows((100, 0.25), (300, 0.75), (250, 0.75))
    assert winner([one, other]).recall == {"k": 2}
    assert winner([one, other], max_tokens=200).recall == {"k": 0}
    with pytest.raises(MembenchError, match="The smallest takes 100"):
        winner([one, other], max_tokens=99)
