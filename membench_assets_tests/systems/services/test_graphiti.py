import json
import os
import re
import shutil
from contextlib import closing
from datetime import date

import pytest

from membench_assets.errors import MembenchError
from membench_assets.systems import create_system
from membench_assets.systems.services import graphiti
from membench_assets.types import Status
from membench_assets_tests.systems.kit import HISTORY, OTHER_HISTORY, ask, ingest, ingest_failure, recall, texts

# What the scripted model finds in an episode, by a word in it.
FACTS = {
    "greyhound": ("Ines", "Leeds", "Ines lives in Leeds", "2023-05-08T00:00:00Z"),
    "Porto": ("Ines", "Porto", "Ines lives in Porto", "2023-06-09T00:00:00Z"),
    "oboe": ("Noor", "oboe", "Noor plays the oboe", "2023-06-09T00:00:00Z"),
}


def extract(prompt):
    schema = json.loads(prompt.rpartition("in the following format:")[2])["title"]
    if schema == "NodeResolutions":
        return json.dumps({"entity_resolutions": []})
    if schema == "EdgeDuplicate":
        return json.dumps({"duplicate_facts": [], "contradicted_facts": [0]})
    if schema == "SummarizedEntities":
        return json.dumps({"summaries": []})
    episode = re.findall(r"<CURRENT.MESSAGE>(.*?)</CURRENT.MESSAGE>", prompt, re.S)[-1]
    [(source, target, fact, since)] = [found for word, found in FACTS.items() if word in episode]
    if schema == "ExtractedEntities":
        return json.dumps({"extracted_entities": [{"name": name, "entity_type_id": 0} for name in (source, target)]})
    edge = {"source_entity_name": source, "target_entity_name": target, "relation_type": "HAS", "fact": fact}
    return json.dumps({"edges": [edge | {"valid_at": since}]})


@pytest.fixture
def system(model_server):
    model_server.reply = extract
    return create_system("graphiti", {"ingest": model_server.ingest})


def test_builds_a_dated_graph_once_and_keeps_cases_apart(system, services, model_server):
    with closing(system.open(services)) as memory:
        assert ingest(system, services, memory, HISTORY).failure is None
        first, keyword = ask(system, services, memory, HISTORY, "Ines lives in what city?", "What's (so) nice: Porto?")
        assert ingest(system, services, memory, OTHER_HISTORY).failure is None
        [other] = ask(system, services, memory, OTHER_HISTORY, "Ines plays the oboe?")

    facts = {p.text: (p.date.date(), p.sources) for p in first.recall.passages if p.sources}
    assert facts == {
        "Ines lives in Leeds (no longer so from 9 June 2023)": (date(2023, 5, 8), (0, 1)),
        "Ines lives in Porto": (date(2023, 6, 9), (2,)),
    }
    assert texts(keyword.recall)[0] == "Ines lives in Porto"  # too far by cosine, so the keyword index found it
    assert "Noor plays the oboe" in texts(other.recall) and "Ines" not in " ".join(texts(other.recall))
    assert any("2023-05-08 13:56" in prompt for prompt in model_server.prompts)

    made = len(model_server.requests)
    assert recall(system, services, "Ines lives in what city?") == first.recall
    shutil.rmtree(services.workspace.cache / "memories")
    assert recall(system, services, "Ines lives in what city?") == first.recall
    assert len(model_server.requests) == made


def test_an_unreadable_reply_fails_the_case(system, services, model_server):
    model_server.reply = '{"entities": []}'
    assert ingest_failure(system, services).status is Status.UNREADABLE


def test_telemetry_is_off_before_the_import(system, services, monkeypatch):
    def refuse(*_):
        raise MembenchError(f"imported with telemetry {os.environ['GRAPHITI_TELEMETRY_ENABLED']}")

    monkeypatch.setattr(graphiti, "import_extra", refuse)
    monkeypatch.setenv("GRAPHITI_TELEMETRY_ENABLED", "true")
    with pytest.raises(MembenchError, match="telemetry false"):
        system.open(services)
