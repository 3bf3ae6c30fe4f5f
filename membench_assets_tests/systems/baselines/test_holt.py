from membench_assets.systems import create_system
from membench_assets.types import Item, Passage
from membench_assets_tests.systems.kit import recall


def holt(embedder=None, **settings):
    return create_system("holt", {"ingest": {"embedder": embedder}, "recall": settings})


def test_hits_and_their_neighbours_in_the_session_are_cut_to_their_own_lengths(services):
    history = (Item(0, "other " * 100), Item(1, "kayak " * 400, session=1), Item(2, "paddle " * 100, session=1))
    recalled = recall(holt(k=1), services, "kayak", history)
    assert recalled.passages == (Passage(1, (0, 2000)), Passage(2, (0, 250)))


def test_a_row_that_does_not_fit_is_skipped_but_the_first_is_always_kept(services):
    history = tuple(Item(n, text, session=n) for n, text in enumerate(["kayak " * 20, "kayak " * 15, "a kayak"]))
    assert recall(holt(budget_chars=130), services, "kayak", history).passages == (Passage(0), Passage(2))
    assert recall(holt(budget_chars=5), services, "kayak", history).passages == (Passage(0),)


def test_the_users_turns_are_boosted(services):
    history = (Item(0, "my kayak", role="assistant"), Item(1, "my kayak", session=1, role="user"))
    assert recall(holt(k=1), services, "kayak", history).passages == (Passage(1),)
    assert recall(holt(k=1, user_boost=1), services, "kayak", history).passages == (Passage(0),)


def test_words_are_not_stemmed_and_short_ones_are_dropped(services):
    assert recall(holt(), services, "kayaks in NY", (Item(0, "a kayak in NY"),)).passages == ()


def test_weak_scores_are_dropped_before_the_boost(services, model_server):
    # The best keyword match alone scores 0.25, and a cosine near 0 adds too little to pass 0.3.
    history = (Item(0, "kayak " + "filler " * 50, role="user"),)
    assert recall(holt(model_server.embedder, user_boost=5), services, "kayak", history).passages == ()
    assert recall(holt(model_server.embedder), services, "filler", history).passages == (Passage(0),)
