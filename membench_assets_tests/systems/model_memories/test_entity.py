import json

import pytest
from pydantic import ValidationError

from membench_assets.systems import create_system
from membench_assets.types import Status
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.servers import Scripted
from membench_assets_tests.systems.kit import HISTORY, JUNE, MAY, ingest_failure, recall, texts

DOG, KAYAK, PORTO = "Ines adopted a greyhound called Biscuit.", "Tobias bought a kayak.", "Ines moved to Porto."


def write_facts(prompt):
    return json.dumps({"facts": [PORTO] if "Porto" in prompt else [DOG, KAYAK, " "]})


@pytest.fixture
def entity(model_server):
    model_server.reply = write_facts
    return lambda ingest=None, **recall: create_system(
        "entity", {"ingest": model_server.ingest | (ingest or {}), "recall": recall}
    )


def test_recalls_the_nearest_facts_with_their_dates_and_sources(entity, services, model_server):
    recalled = recall(entity(), services, "Who bought a kayak?")
    assert [(p.text, p.date, p.sources) for p in recalled.passages][::2] == [(KAYAK, MAY, (0, 1)), (PORTO, JUNE, (2,))]
    assert any("[8 May 2023]\nInes: I adopted" in prompt for prompt in model_server.prompts)


def test_time_order_keeps_the_most_relevant(entity, services):
    assert texts(recall(entity(k=2), services, "Ines moved to where?")) == [PORTO, DOG]
    assert texts(recall(entity(k=2, order="time"), services, "Ines moved to where?")) == [DOG, PORTO]


def test_a_second_hop_follows_a_name_that_the_question_lacks(entity, services, model_server):
    facts = ["The greyhound of Ines is Biscuit.", "The oboe of Ines is old.", "The kayak is red.", "Biscuit snores."]
    model_server.reply = lambda prompt: json.dumps({"facts": [] if "Porto" in prompt else facts})
    question = "What is the habit of the greyhound of Ines?"
    assert texts(recall(entity(k=3), services, question)) == facts[:3]
    assert texts(recall(entity(k=3, hops=2), services, question)) == [*facts[:2], "Biscuit snores."]


def test_the_estimate_is_the_calls_that_ingest_makes(entity, services, model_server):
    system = entity({"block_items": 1})
    assert system.ingest_estimate(services, HISTORY).calls == 3 and not model_server.requests
    recall(system, services, "Who?")
    assert len(model_server.requests) == 3
    assert system.ingest_estimate(services, HISTORY).calls == 0


@pytest.mark.parametrize(
    ("reply", "status"), [("Sure! Here they are.", Status.UNREADABLE), (Scripted('{"fa', "length"), Status.CUT_OFF)]
)
def test_a_bad_reply_fails_the_case_and_saves_no_memory(entity, services, model_server, reply, status):
    model_server.reply = lambda prompt: reply if "Porto" in prompt else write_facts(prompt)
    assert ingest_failure(entity(), services).status is status
    assert not list(services.workspace.cache.glob("memories/*/*"))


def test_the_next_run_asks_only_what_failed(entity, services, model_server):
    model_server.reply = lambda prompt: "no" if "Porto" in prompt else write_facts(prompt)
    ingest_failure(entity(), services)
    model_server.reply, model_server.requests = write_facts, []
    assert len(recall(entity(), services, "Who?").passages) == 3
    assert len(model_server.requests) == 1


def test_needs_a_model():
    with pytest.raises(ValidationError, match="model"):
        create_system("entity", {"ingest": {}})


def test_a_new_price_outdates_nothing_and_its_ingest_cost_follows(project, model_server):
    def cost():
        rows = json.loads(project.cli("leaderboard", "--format", "json").stdout)
        return next(row["value"] for row in rows if row["metric"] == "ingest_cost")

    model_server.reply = write_facts
    model = model_server.model | {"price": {"input": 1, "output": 1}}
    project.config["benchmarks"]["sample"]["first"] = 1
    project.config["systems"] = {"entity": {"ingest": {"model": model}}}
    build(project)
    before, model["price"] = cost(), {"input": 3, "output": 3}
    assert (project.due(), cost()) == ({"report"}, pytest.approx(3 * before, rel=0.01))
