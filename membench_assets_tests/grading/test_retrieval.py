import pytest

from membench_assets.grading.ordering import order_score, ranks
from membench_assets.grading.retrieval import coverage, longmemeval_discount, ndcg


def test_recall_is_not_hit_rate():
    assert coverage({1, 2, 3}, [1, 9]) == {"any": 1, "all": 0, "share": pytest.approx(0.333, abs=5e-4)}


def test_the_ideal_ranking_holds_what_was_not_found():
    assert ndcg({1, 2, 3}, [1, 8, 9], 10) == pytest.approx(0.469, abs=5e-4)
    assert ndcg({1, 2, 3}, [1, 8, 9], 10, longmemeval_discount) == pytest.approx(0.380, abs=5e-4)
    assert ndcg(set(range(20)), range(20), 10) == 1


def test_invented_events_tie_last_in_the_reference():
    assert ranks(2, [0, 1, None, None]) == ([1, 2, 5, 5], [1, 2, 3, 4])
    assert order_score(2, [0, 1, None, None]) == pytest.approx(0.956, abs=5e-4)


@pytest.mark.parametrize(
    ("events", "matches", "expected"), [(3, [0, 1, 2], 1), (3, [2, 1, 0], 0), (3, [], 0), (1, [0], 1), (1, [], 0)]
)
def test_order_scores(events, matches, expected):
    assert order_score(events, matches) == pytest.approx(expected)


def test_an_event_told_twice_counts_once():
    assert ranks(2, [0, 0, 1]) == ([1, 2, 4], [1, 3, 2])
