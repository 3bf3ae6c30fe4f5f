import json

import pytest

from membench_assets.systems import create_system
from membench_assets.types import Query, Status
from membench_assets_tests.systems.kit import HISTORY, recall, results, texts

IN_MAY = [
    ("Ines", "adopted", "Biscuit", "2023-05-07"),
    ("Biscuit", "fears", "thunder", None),
    ("Tobi", "bought", "a kayak", None),
    ("Ines Moura", "lives in", "Leeds", None),
    ("The shelter", "has a pet which would upset", "cats", None),
]
IN_JUNE = [("Ines", "lives in", "Porto", 2023)]
COMPOUND = "What do the sailor and the dog have in common?"


def write(prompt):
    if '"aliases"' in prompt:
        return json.dumps({"aliases": {"Ines": "Ines Moura", "Tobi": "Tobias", "I": "Tobias"}})
    if '"questions"' in prompt:
        return json.dumps({"questions": ["What did Tobi buy?", "What does Biscuit fear?"]})
    keys = ("subject", "relation", "value", "when")
    return json.dumps(
        {"triples": [dict(zip(keys, row, strict=True)) for row in (IN_JUNE if "Porto" in prompt else IN_MAY)]}
    )


@pytest.fixture
def triples(model_server):
    model_server.reply = write
    return lambda **recall: create_system("triples", {"ingest": model_server.ingest, "recall": recall})


def test_aliases_are_resolved_in_triples_and_questions(triples, services):
    assert texts(recall(triples(k=1), services, "What do I know of Tobi?")) == ["Tobias bought a kayak"]
    everything = texts(recall(triples(), services, "Anything?"))
    assert {"Ines Moura adopted Biscuit (2023-05-07)", "Ines Moura lives in Leeds"} < set(everything)


def test_a_second_hop_reaches_what_the_question_does_not_name(triples, services):
    question = "What would upset the pet Ines adopted?"
    one, two = (texts(recall(triples(k=2, per_hop=1, hops=hops), services, question)) for hops in (1, 2))
    assert one == ["Ines Moura adopted Biscuit (2023-05-07)", "The shelter has a pet which would upset cats"]
    assert two == ["Ines Moura adopted Biscuit (2023-05-07)", "Biscuit fears thunder"]


def test_a_compound_question_is_split_and_each_part_gets_its_turn(triples, services):
    parts = ["Tobias bought a kayak", "Biscuit fears thunder"]
    assert texts(recall(triples(k=2), services, COMPOUND)) == parts
    assert texts(recall(triples(k=2, decompose=False), services, COMPOUND)) != parts


@pytest.mark.parametrize(("cue", "first"), [("now", "Porto"), ("originally", "Leeds")])
def test_time_words_set_the_order(triples, services, cue, first):
    assert first in texts(recall(triples(k=2), services, f"Ines lives in what city {cue}?"))[0]


def test_the_estimates_are_the_calls_that_are_made(triples, services, model_server):
    questions = (COMPOUND, "Where is Ines?")
    assert triples().ingest_estimate(services, HISTORY).calls == 3
    assert triples().recall_estimate(services, [Query(text) for text in questions]).calls == 1
    results(triples(), services, *questions)
    assert len(model_server.requests) == 4


def test_a_split_that_fails_costs_only_its_question(triples, services, model_server):
    model_server.reply = lambda prompt: "no" if '"questions"' in prompt else write(prompt)
    found = results(triples(), services, COMPOUND, "Where is Ines?")
    assert [result.recall.status for result in found] == [Status.UNREADABLE, Status.OK]
