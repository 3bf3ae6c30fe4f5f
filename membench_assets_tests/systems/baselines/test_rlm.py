from membench_assets.systems import create_system
from membench_assets.types import Item
from membench_assets_tests.systems.kit import recall


def rlm(server, **settings):
    return create_system("rlm", {"ingest": {"embedder": server.embedder}, "recall": settings})


def test_lookups_are_joined_in_order_and_each_takes_the_earliest(services, model_server):
    question = "Did Ines paddle at Lake Bled?"
    history = (
        Item(0, "Good morning.", speaker="Tobias"),
        Item(1, "Hello.", speaker="Ines"),
        Item(2, "Paddles were sold out.", speaker="Tobias"),
        Item(3, "More paddles.", speaker="Tobias"),
        Item(4, "We saw Lake Bled from the train, in the rain.", speaker="Tobias"),
        Item(5, "vegetarian", "declaration", details={"key": "diet"}),
        Item(6, "Goodbye.", speaker="Ines"),
        Item(7, question),
    )
    system = rlm(model_server, vector_hits=1, keyword_hits=1, speaker_hits=1, neighbours=1)
    recalled = recall(system, services, question, history)
    assert [passage.item for passage in recalled.passages] == [7, 2, 4, 5, 1, 3, 6, 0]


def test_with_no_limit_of_its_own_it_stops_at_15000_characters(services, model_server):
    history = tuple(Item(n, "kayak " * 1000) for n in range(4))
    recalled = recall(rlm(model_server), services, "kayak", history)
    assert [passage.span for passage in recalled.passages] == [None, None, (0, 3000)]


def test_a_question_is_never_read_as_sql(services, model_server):
    history = (Item(0, "Hello.", speaker="O'Brien"), Item(1, "drop table items", speaker="Noor"))
    recalled = recall(rlm(model_server), services, "O'Brien'); DROP TABLE items; --", history)
    assert {passage.item for passage in recalled.passages} == {0, 1}
