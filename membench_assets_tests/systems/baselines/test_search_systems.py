"""What `bm25`, `embedding`, `hybrid`, `hybrid2`, `holt` and `rlm` have in common, and the two plain baselines."""

import math

import pytest

from membench_assets.systems import create_system
from membench_assets.systems.retrieval.keywords import KeywordIndex
from membench_assets.types import Item, Query
from membench_assets_tests.systems.kit import HISTORY, recall

KINDS = ["bm25", "embedding", "hybrid", "hybrid2", "holt", "rlm"]
FILLER = tuple(Item(n, f"The kettle, number {n}, boiled.", session=n // 10, role="user") for n in range(80))


@pytest.fixture
def system(model_server):
    def create(kind, **recall):
        ingest = {} if kind == "bm25" else {"embedder": model_server.embedder}
        return create_system(kind, {"ingest": ingest, "recall": recall})

    return create


def items(recalled):
    return [passage.item for passage in recalled.passages]


@pytest.mark.parametrize("kind", KINDS)
def test_the_evidence_comes_first_and_a_saved_memory_recalls_the_same(kind, system, services):
    first = recall(system(kind), services, "Who bought a kayak?")
    calls = services.calls.spent.calls
    assert items(first)[0] == 1
    assert recall(system(kind), services, "Who bought a kayak?") == first
    assert services.calls.spent.calls == calls


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_history_recalls_nothing_and_embeds_nothing(kind, system, services):
    assert items(recall(system(kind), services, "Anything?", ())) == []
    assert services.calls.spent.calls == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_fact_that_only_the_assistant_stated_is_recalled(kind, system, services):
    history = (
        *FILLER,
        Item(80, "Suggest a name for the boat.", session=8, role="user"),
        Item(81, "Call the boat Marguerite.", session=8, role="assistant"),
    )
    assert 81 in items(recall(system(kind, budget_tokens=100), services, "Which boat is Marguerite?", history))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "item",
    [
        Item(0, "Lisbon", "declaration", details={"key": "home"}),
        Item(0, "Deployed.", "event", speaker="Noor", details={"platform": "slack", "channel": "home"}),
        Item(0, "Rooms.", "chunk", details={"title": "Home"}),
    ],
)
def test_an_item_is_found_by_its_labels(kind, item, system, services):
    assert items(recall(system(kind), services, "home", (item, *FILLER[1:10])))[0] == 0


@pytest.mark.parametrize("kind", ["bm25", "embedding", "hybrid", "hybrid2"])
def test_k_or_else_the_budget_or_else_fifty(kind, system, services):
    def recalled_with(**settings):
        return recall(system(kind, **settings), services, "Which kettle boiled?", FILLER)

    assert len(recalled_with().passages) == 50
    assert len(recalled_with(k=3).passages) == 3
    filled = recalled_with(budget_tokens=700)
    assert len(filled.passages) > 50
    assert 685 < filled.tokens <= 700
    assert filled.over_budget == ()
    assert recalled_with(k=60, budget_tokens=100).over_budget


@pytest.mark.parametrize("kind", ["embedding", "hybrid", "holt", "rlm"])
def test_a_plan_counts_the_calls_of_a_served_embedder(kind, system, services):
    served = system(kind)
    assert served.asks_models()
    assert served.ingest_estimate(services, HISTORY).calls == 1
    assert served.recall_estimate(services, [Query("Who?")]).calls == 1
    recall(served, services, "Who?")
    assert services.calls.spent.calls == 2
    assert served.ingest_estimate(services, HISTORY).calls == 0
    assert not create_system(kind, {}).asks_models()


def test_bm25_scores_follow_the_formula():
    index = KeywordIndex.build([["cat", "cat", "dog"], ["dog"], ["eel", "fox"]])
    rarity = math.log(1 + (3 - 1 + 0.5) / (1 + 0.5))
    expected = rarity * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 2))
    assert index.scores(["cat", "cat", "yak"]).tolist() == pytest.approx([expected, 0, 0])


def test_bm25_stems_and_leaves_out_what_shares_no_word(system, services):
    assert items(recall(system("bm25"), services, "Who is adopting greyhounds?")) == [0]
    assert items(recall(system("bm25"), services, "What is it?")) == []


def test_bm25_finds_words_in_text_without_spaces(system, services):
    history = (Item(0, "我买了一辆自行车"), Item(1, "我的猫叫小白"))
    assert items(recall(system("bm25"), services, "猫叫什么", history)) == [1]


def test_ties_go_to_the_earlier_item_and_recency_turns_them(system, services):
    history = tuple(Item(n, "I live in Porto.") for n in range(3))
    assert items(recall(system("embedding"), services, "Porto", history)) == [0, 1, 2]
    assert items(recall(system("embedding", recency_weight=0.1), services, "Porto", history)) == [2, 1, 0]
