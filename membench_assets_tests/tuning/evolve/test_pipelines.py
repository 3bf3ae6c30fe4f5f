"""Starting pipelines in the sandbox, and what the parent refuses them."""

import json
import re
import time
import zlib
from contextlib import closing
from importlib.resources import files

import numpy
import pytest

from membench_assets.errors import MembenchError
from membench_assets.llm import Cap, ModelClient
from membench_assets.sandbox import Limits, Sandbox
from membench_assets.stages.recall import hold
from membench_assets.systems import KINDS
from membench_assets.systems.base import CallFailed, Services, SystemFailed
from membench_assets.systems.context import Context
from membench_assets.systems.worker.evolved import Evolved
from membench_assets.tuning.evolve.proposer import prompt_for
from membench_assets.tuning.evolve.record import QuestionScore, ScoredPipeline, SearchState
from membench_assets.tuning.evolve.settings import EvolveSettings
from membench_assets.tuning.evolve.start import NO_SOURCE, starting_point
from membench_assets.types import Item, Query, Question
from membench_assets_tests.servers import OpenAIServer, Response
from membench_assets_tests.tuning.evolve.kit import WEAK

HISTORY = [
    Item(n, text, speaker="Ines") for n, text in enumerate(("I bake rye bread", "My dog is Biscuit", "It rains"))
]
QUESTION = Question("q", "Who is Ines's dog?")
NOTES = {
    "facts": ["Ines bakes rye bread.", "Ines's dog is Biscuit."],
    "aliases": {},
    "triples": [{"subject": "Ines", "relation": "owns", "value": "Biscuit"}],
}


class Models(OpenAIServer):
    def route(self, method, path, headers, content):
        if path != "/v1/embeddings":
            return super().route(method, path, headers, content)
        texts = json.loads(content)["input"]
        rows = [{"index": n, "embedding": [1 + zlib.crc32(text.encode()) % 7, 3, 1]} for n, text in enumerate(texts)]
        return Response(200, {"data": rows, "usage": {"prompt_tokens": len(rows)}})


def recalled(system, memory):
    with closing(memory):
        memory.reset()
        memory.ingest(HISTORY)
        memory.expect([QUESTION.query])
        recalled = memory.query(QUESTION.query, system.recall.budget_tokens)
        return hold(system, Context(HISTORY), QUESTION, recalled, HISTORY)


def membench_modules(text):
    return re.findall(r"membench_assets[\w.]*", text)


@pytest.mark.parametrize("kind", sorted({*KINDS} - {*NO_SOURCE, "evolved"}))
def test_a_built_in_system_recalls_the_same_from_the_sandbox(project, kind):
    with Models(json.dumps(NOTES)) as server:
        served = {"model": "openai:m", "base_url": server.url}
        ingest = {"embedder": None if kind == "holt" else served | {"model": "openai:vectors"}}
        ingest |= {"model": served} if kind in ("entity", "triples") else {}
        ingest = {} if kind in ("none", "full", "bm25") else ingest
        project.config["systems"] = {kind: {"ingest": ingest, "recall": {"k": 1, "budget_tokens": 200}}}
        graph = project.graph()
        start, system = starting_point(graph.project, EvolveSettings(), "best.py"), graph.project.systems[kind]
        assert membench_modules(start.source) == ["membench_assets.toolkit"]
        with ModelClient(graph.workspace) as calls:
            services = Services(graph.workspace, calls)
            inside = recalled(start.system, start.system.running(start.source, services))
            made = calls.spent.calls
            assert bool(inside.passages) == (kind != "none")
            assert inside == recalled(system, system.open(services))
            assert calls.spent.calls == made  # the sandbox's calls were cached
            assert (made > 0) == (kind not in ("none", "full", "bm25", "holt"))


def test_the_proposer_reads_the_code_behind_the_toolkits_names_and_no_other_path(project):
    start = starting_point(project.graph().project, EvolveSettings(start="hybrid"), "best.py")
    best = ScoredPipeline(start.source, [QuestionScore(1, 1)], [])
    prompt = prompt_for(SearchState({}, "f1", best, best, True), start.system, {}, seed=0)
    assert "It imports Conversation, Signals, whose code" in prompt
    assert all(f"class {name}" in prompt for name in ("Memory", "Conversation", "KeywordIndex", "DenseIndex", "Picker"))
    assert "cut_blocks" in prompt  # one of the names that it does not import yet
    assert set(membench_modules(prompt)) == {"membench_assets.toolkit"}


def test_a_users_class_keeps_its_helpers_and_arguments(project):
    (project.root / "helper.py").write_text("def last(items, count):\n    return items[-count:]\n")
    source = WEAK.replace("self.items[:10]", "last(self.items, self.count)")
    constructor = "\n    def __init__(self, count):\n        self.count = count\n"
    (project.root / "mine.py").write_text(f"from helper import last\n{source}{constructor}")
    project.config["systems"] = {"ours": {"kind": "mine:Weak", "recall": {"count": 2}}}
    graph = project.graph()
    start = starting_point(graph.project, EvolveSettings(), "best.py")
    with ModelClient(graph.workspace) as calls:
        recall = recalled(start.system, start.system.running(start.source, Services(graph.workspace, calls)))
    assert [passage.item for passage in recall.passages] == [1, 2]


MISBEHAVING = """\
import time

class Pipeline:
    def __init__(self, harness):
        self.harness = harness

    def reset(self): pass
    def ingest(self, items): pass

    def query(self, question, budget):
        if question == "hang":
            time.sleep(600)
        try:
            return [self.harness.ask({"model": question, "base_url": ELSEWHERE}, str(budget))]
        except Exception:
            return []
"""


def test_a_pipeline_is_held_to_its_model_its_cap_and_its_time(project):
    workspace = project.graph().workspace
    with (
        OpenAIServer("lent") as lent,
        OpenAIServer() as other,
        ModelClient(workspace, cap=Cap("one", max_calls=1)) as calls,
    ):
        system = Evolved(kind="evolved", path="x.py", ingest={"model": {"model": "openai:m", "base_url": lent.url}})
        source = MISBEHAVING.replace("ELSEWHERE", repr(other.url))
        with closing(system.running(source, Services(workspace, calls))) as memory:
            memory.reset()
            assert memory.query(Query("openai:m"), 1)[0].text == "lent"
            with pytest.raises(CallFailed, match="not_asked"):  # although the pipeline swallows it
                memory.query(Query("openai:m"), 2)
            with pytest.raises(SystemFailed, match="may ask only openai:m"):
                memory.query(Query("openai:stronger"), 1)
        hurried = system.running(source, Services(workspace, calls), deadline=time.monotonic() + 2)
        with closing(hurried) as memory, pytest.raises(SystemFailed, match="passed the limit"):
            memory.reset()
            memory.query(Query("hang"), 1)
    assert not other.requests


def test_the_packages_own_gold_is_hidden():
    pairs = files("membench_assets") / "benchmarks" / "needles" / "pairs.yaml"
    assert pairs.is_file()
    assert Sandbox(Limits()).run(f"open({str(pairs)!r})").startswith("FileNotFoundError")


def test_data_that_the_sandbox_would_show_is_refused(project, monkeypatch):
    monkeypatch.setenv("MEMBENCH_MIRROR", numpy.__path__[0])
    with pytest.raises(MembenchError, match="which sandboxed code can read"):
        Evolved(kind="evolved", path="x.py").running(WEAK, Services(project.graph().workspace, None))
