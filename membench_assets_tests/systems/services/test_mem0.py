import json
import os
import shutil
from contextlib import closing
from datetime import date
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from membench_assets.errors import MembenchError
from membench_assets.systems import create_system
from membench_assets.systems.services import mem0
from membench_assets.tokens import count_tokens
from membench_assets.types import Status
from membench_assets_tests.servers import Scripted
from membench_assets_tests.systems.kit import HISTORY, MAY, OTHER_HISTORY, ask, ingest, ingest_failure, recall, texts


def extract(prompt):
    new = prompt.rpartition("## New Messages\n")[2].partition("## Observation Date")[0]
    return json.dumps({"memory": [{"text": line.removeprefix("user: ")} for line in new.splitlines() if line]})


@pytest.fixture
def system(model_server):
    model_server.reply = extract
    return create_system("mem0", {"ingest": model_server.ingest})


def test_ingests_by_session_with_real_dates(system, services, model_server):
    best = recall(system, services, "Who bought a kayak?").passages[0]

    assert (best.text, best.date, best.sources) == ("Tobias: I bought a kayak.", MAY, (0, 1))
    days = [prompt.rpartition("## Observation Date\n")[2][:10] for prompt in model_server.prompts]
    assert days == ["2023-05-08", "2023-06-09"]
    assert not any(date.today().isoformat() in request["messages"][-1]["content"] for request in model_server.requests)
    estimate = system.ingest_estimate(services, HISTORY)
    assert estimate.calls == 2
    assert 1 <= estimate.input_tokens / sum(map(count_tokens, model_server.prompts)) < 1.5


def test_cases_are_kept_apart(system, services):
    with closing(system.open(services)) as memory:
        ingest(system, services, memory, HISTORY)
        ingest(system, services, memory, OTHER_HISTORY)
        [result] = ask(system, services, memory, OTHER_HISTORY, "I bought what?")
    assert texts(result.recall) == ["Noor: I play the oboe."]


def test_a_saved_memory_and_cached_calls_each_spare_the_model(system, services, model_server):
    first = recall(system, services, "I bought what?")
    assert recall(system, services, "I bought what?") == first
    shutil.rmtree(services.workspace.cache / "memories")
    assert recall(system, services, "I bought what?") == first
    assert len(model_server.requests) == 2


@pytest.mark.parametrize(("reply", "status"), [("no", Status.UNREADABLE), (Scripted('{"me', "length"), Status.CUT_OFF)])
def test_a_reply_that_mem0_would_only_log_fails_the_case(system, services, model_server, reply, status):
    model_server.reply = reply
    assert ingest_failure(system, services).status is status


def test_an_embedding_that_mem0_would_skip_is_an_error(system, services, model_server):
    model_server.reply, model_server.embedding_error = (
        json.dumps({"memory": [{"text": "Unembeddable"}]}),
        "Unembeddable",
    )
    with pytest.raises(MembenchError, match="cannot embed that"):
        ingest_failure(system, services)


def test_telemetry_is_off_before_the_import_and_an_earlier_import_is_refused(system, services, monkeypatch):
    seen = []

    def imported_with_telemetry(*_):
        seen.append(os.environ["MEM0_TELEMETRY"])
        return SimpleNamespace(memory=SimpleNamespace(telemetry=SimpleNamespace(MEM0_TELEMETRY=True)))

    monkeypatch.setattr(mem0, "import_extra", imported_with_telemetry)
    monkeypatch.setenv("MEM0_TELEMETRY", "True")
    with pytest.raises(MembenchError, match="telemetry on"):
        system.open(services)
    assert seen == ["False"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs `ingest"),
        ({"platform": True, "ingest": {"model": "openai:writer"}}, "its own models"),
        ({"ingest": {"model": "openai:writer"}, "base_url": "http://127.0.0.1:1"}, "goes under `ingest.model`"),
    ],
)
def test_the_two_editions_do_not_mix(settings, message):
    with pytest.raises(ValidationError, match=message):
        create_system("mem0", settings)
