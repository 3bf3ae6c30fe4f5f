"""The manual's systems and examples/own-system, run as they are written."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml

from membench_assets.stages.checkup import run_check
from membench_assets.systems import create_system
from membench_assets.types import Passage
from membench_assets_tests.manual import blocks
from membench_assets_tests.projects import ROOT
from membench_assets_tests.systems.hosted_servers import KEY, Mem0Platform, ZepCloud
from membench_assets_tests.systems.kit import recall

EXAMPLE = ROOT / "examples" / "own-system"


def systems_of(texts, addresses):
    """The systems of these configs, with the servers of this test in place of the addresses written there."""
    systems = {}
    for text in texts:
        text = re.sub(r"http://127\.0\.0\.1:[\w/]+", lambda written: addresses[written[0]], text)
        systems |= yaml.safe_load(text)["systems"]
    return systems


def recalls(project, system):
    rows = project.rows(f"sample/all/{system}/recalls.jsonl")
    assert rows and {row["status"] for row in rows} == {"ok"}
    return rows


@pytest.fixture(scope="module")
def example_server():
    with subprocess.Popen([sys.executable, EXAMPLE / "server.py", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@pytest.fixture
def project(project, monkeypatch):
    project.config["benchmarks"]["sample"]["first"] = 2
    monkeypatch.chdir(project.root)
    return project


def test_own_system_page(project, model_server):
    page = "guides/own-system"
    model_server.reply = lambda prompt: prompt.partition(": ")[2].upper()
    (project.root / "my_memory.py").write_text("\n\n".join(blocks(page, "python")))
    addresses = {"http://127.0.0.1:8080/v1": model_server.url}
    classes = {"saved": {"kind": "my_memory:Saved"}, "keywords": {"kind": "my_memory:Keywords"}}
    project.config["systems"] = systems_of(blocks(page, "yaml"), addresses) | classes

    for command in "".join(blocks(page, "sh")).splitlines():
        project.cli(*shlex.split(command.removeprefix("membench ")))

    mine, saved = (recalls(project, system)[0] for system in ("mine", "saved"))
    assert 400 < mine["tokens"] <= 500 < saved["tokens"] and mine["passages"][:3] == saved["passages"][:3]
    assert recalls(project, "keywords")[0]["passages"][0] == {"item": 1}  # it has both "Ines" and "name"
    assert any("SALT AND CRUMB" in passage["text"] for passage in recalls(project, "summaries")[0]["passages"])
    assert project.rows("sample/all/first-line/self/answers.jsonl")[0]["hypothesis"] == "[4 March 2024]"
    assert project.rows("sample/all/saved/memories.jsonl")[0]["shelf"]


def test_example_project(services, model_server, example_server):
    shutil.copy(EXAMPLE / "rag.py", services.workspace.root)
    config = (EXAMPLE / "membench.yaml").read_text()
    assert (EXAMPLE / yaml.safe_load(config)["benchmarks"]["sample"]["path"]).samefile(ROOT / "data" / "sample.json")
    systems = systems_of([config], {"http://127.0.0.1:8765": example_server})
    systems["rag"]["ingest"] = {"embedder": model_server.embedder}  # torch is slow to load

    for name in ("rag", "served"):
        system = create_system(name, systems[name])
        assert recall(system, services, "Who bought a kayak?").passages[0] == Passage(1)
        for check in ("items", "isolation", "dates", "budget"):
            assert run_check(check, system, services).outcome == "pass"


def test_model_memories_page(project, model_server, monkeypatch):
    fact = "The name of Ines's bakery is Salt and Crumb."
    model_server.reply = json.dumps(
        {
            "facts": [fact],
            "aliases": {},
            "triples": [{"subject": "Ines's bakery", "relation": "is", "value": "Salt and Crumb"}],
            "memory": [{"text": fact}],
            "extracted_entities": [{"name": name, "entity_type_id": 0} for name in ("Ines", "bakery")],
            "edges": [
                {"source_entity_name": "Ines", "target_entity_name": "bakery", "relation_type": "HAS", "fact": fact}
            ],
            "summaries": [],
        }
    )
    for variable in ("MEM0_API_KEY", "ZEP_API_KEY"):
        monkeypatch.setenv(variable, KEY)
    page = "reference/systems"
    systems = systems_of(blocks(page, "yaml"), {"http://127.0.0.1:8080/v1": model_server.url})
    systems["entity"]["ingest"]["embedder"] = model_server.embedder  # the other three share it by a YAML alias
    project.config["systems"] = systems
    project.config["benchmarks"]["sample"]["first"] = 1

    with Mem0Platform() as platform, ZepCloud() as zep:
        for name, service in {"mem0-platform": platform, "zep": zep}.items():
            systems[name]["base_url"], service.polls_needed = service.url, 1
        planned = {step["asset"]: step["calls"] for step in json.loads(project.cli("plan", "--format", "json").stdout)}
        assert not (model_server.requests or platform.writes or zep.writes)
        project.cli("run")

    for name in systems:
        assert any("Salt and Crumb" in passage["text"] for passage in recalls(project, name)[0]["passages"]), name
    for name in ("entity", "triples", "mem0"):
        [usage] = project.rows(f"sample/all/{name}/memories.usage.jsonl")
        assert usage["calls"] >= planned[f"all/{name}/memories"] > 0  # the embedder's calls come on top
    assert [planned[f"all/{name}/memories"] for name in ("graphiti", "mem0-platform", "zep")] == [None] * 3
    assert project.rows("sample/all/zep/memories.usage.jsonl")[0]["cost"] is None
